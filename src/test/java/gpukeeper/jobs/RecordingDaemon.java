package gpukeeper.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Meters;
import gpukeeper.testing.Folders;
import gpukeeper.testing.SimulatedClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An accountant and its recorder on a {@link FaultyDisk}. The scheduler tells of a job's end only
 * once, so that nothing but the files can bring it to the next daemon.
 */
final class RecordingDaemon {
  static final Duration KEEP = Duration.ofDays(400);

  final FaultyDisk disk = new FaultyDisk();

  /** The archive's, which may run ahead of the jobs'. */
  final SimulatedClock archiveClock = new SimulatedClock();

  final Path state;
  final Path run;

  /** The jobs that a daemon has had time to save. */
  final Set<String> owed = new LinkedHashSet<>();

  @Nullable String notice;

  private final SimulatedClock clock = new SimulatedClock();
  private final Map<String, Job> listed = new LinkedHashMap<>();
  private final Map<String, Integer> roundsKnown = new HashMap<>();
  private Accountant accountant;
  private JobRecorder recorder;
  private int started;
  private int boots;

  RecordingDaemon(Path dir) {
    state = dir.resolve("state");
    run = dir.resolve("run");
    kill();
    pass(2);
  }

  /** The next daemon starts at once. */
  void kill() {
    Meters meters = new JobFilesFuzz.NoSamples();
    FaultAttribution faults = new FaultAttribution(meters, clock, Duration.ofSeconds(1));
    faults.update(List.of());
    Duration second = Duration.ofSeconds(1);
    accountant =
        new Accountant(meters, faults, second, second, clock, "node1", pid -> Optional.empty());
    recorder =
        new JobRecorder(
            accountant, new JobFiles(state, run, disk), "boot-" + boots, archiveClock, KEEP);
    roundsKnown.clear();
    notice = null;
  }

  void stop() {
    try {
      recorder.stop();
      owed.addAll(roundsKnown.keySet());
    } catch (FaultyDisk.Killed killed) {
      // As by systemd, when a stop takes too long.
    }
    kill();
  }

  /** After a kill. */
  void reboot() {
    if (Files.exists(run)) {
      Folders.delete(run);
    }
    listed.clear();
    boots++;
    kill();
  }

  /** The daemon hears of them at its next round. */
  List<String> start(int jobs) {
    List<String> ids = new ArrayList<>();
    for (int i = 0; i < jobs; i++) {
      String id = ++started + ".0";
      Job.Names names = new Job.Names(id, "\u00e5sa", "slot1", "physics", "", "pool#" + id);
      listed.put(id, Job.running("test", id, names, List.of(new Job.Holding("A")), clock.nanos()));
      ids.add(id);
    }
    return ids;
  }

  void endAll() {
    listed.replaceAll((id, job) -> job.isRunning() ? job.endedAt(clock.nanos()) : job);
  }

  /** From their start until their accounts are closed. */
  List<String> runJobs(int jobs) {
    List<String> ids = start(jobs);
    pass(2);
    endAll();
    passUntilClosed(ids);
    return ids;
  }

  /** They ended together. */
  void passUntilClosed(List<String> ids) {
    for (int i = 0; accountant.finalUsage(ids.get(ids.size() - 1)).isEmpty(); i++) {
      assertThat(i).as("seconds until the accounts are closed").isLessThan(60);
      pass(1);
    }
  }

  void tellOfJobs() {
    accountant.update("test", List.copyOf(listed.values()), pid -> Optional.empty());
    listed.keySet().forEach(id -> roundsKnown.putIfAbsent(id, 0));
    listed.values().removeIf(job -> !job.isRunning());
  }

  void pass(int seconds) {
    for (int i = 0; i < seconds; i++) {
      clock.advance(Duration.ofSeconds(1));
      tellOfJobs();
      try {
        recorder.round(List::of);
        notice = null;
      } catch (IOException trouble) {
        notice = trouble.getMessage();
      } catch (FaultyDisk.Killed killed) {
        kill();
      }
      roundsKnown.replaceAll((id, rounds) -> rounds + 1);
      roundsKnown.keySet().stream().filter(id -> roundsKnown.get(id) == 2).forEach(owed::add);
    }
  }

  /** What {@code gpukeeper jobs --all} shows. */
  List<String> shown() {
    List<String> ids = new ArrayList<>();
    new JobFiles(state, run).visit(JobQuery.ALL, warning -> {}, job -> ids.add(job.id()));
    return ids;
  }

  /** In the logs and the archive, oldest first. */
  List<String> stored(List<String> warnings) {
    List<String> ids = new ArrayList<>();
    JobReader.visit(state, JobQuery.ALL, warnings::add, job -> ids.add(job.id()));
    Collections.reverse(ids);
    return ids;
  }
}
