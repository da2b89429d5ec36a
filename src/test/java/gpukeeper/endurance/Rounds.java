package gpukeeper.endurance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** One node's long history. In each round things happen, the daemon dies, and a new one starts. */
final class Rounds implements AutoCloseable {
  private final long seed;
  private final Random random;
  private final Story story = new Story();
  private final StandIn nvml;
  private final Daemon daemon;
  private final Workload workload;
  private final HealthModel health;
  private final JobModel jobs;
  private final Happenings happenings;
  private final Lifeline life;
  private final Remains remains;

  Rounds(Path dir, long seed) throws IOException {
    this.seed = seed;
    random = new Random(seed);
    nvml = StandIn.withGpus(dir, 6).bridgedInPairs();
    daemon = crashingAsUnderSystemd(Daemon.on(nvml));
    workload = new Workload(dir, daemon);
    health = new HealthModel(daemon, nvml.gpus());
    jobs = new JobModel(daemon, nvml.gpus(), workload);
    happenings = new Happenings(random, daemon, nvml.gpus(), workload, health, jobs, story);
    life = new Lifeline(daemon, nvml, jobs);
    remains = new Remains(dir, daemon);
  }

  /** Takes from the shipped unit what becomes of a core and a crash report. */
  private static Daemon crashingAsUnderSystemd(Daemon daemon) throws IOException {
    for (String line : Files.readAllLines(Path.of("systemd/gpukeeper.service"))) {
      String[] parts = line.replace("/var/lib/gpukeeper", "" + daemon.stateDir()).split("=", 3);
      switch (parts[0]) {
        case "Environment" -> daemon.env(parts[1], parts[2]);
        case "LimitCORE" -> daemon.through("prlimit", "--core=" + parts[1]);
        default -> {}
      }
    }
    return daemon;
  }

  /** Returns the totals of what happened. */
  String ofKills(int count) throws IOException, InterruptedException {
    return play(count, () -> new Kill(random, life, remains, story));
  }

  String ofCrashes(int count) throws IOException, InterruptedException {
    return play(count, () -> new Crash(random, life, nvml, story));
  }

  private String play(int count, Supplier<Death> deaths) throws IOException, InterruptedException {
    try {
      happenings.changeJobs();
      restart();
      Death death = deaths.get();
      for (int round = 0; round < count; round++) {
        story.count("rounds", "number " + (round + 1));
        // Most daemons here die too young to store a job.
        if (round % 3 == 0) {
          eventually(jobs::checkAllStored);
        }
        round(death);
      }
      workload.running().forEach(happenings::end);
      eventually(jobs::checkAllLogged);
      return "seed %d: %s, %d ledger records and %d job records checked"
          .formatted(seed, story.totals(), health.recordCount(), workload.logged().size());
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError(
          "With seed %d, after:\n%s\nThe daemon wrote:\n%s\n%s"
              .formatted(seed, story.lastSteps(), daemon.log(), e.getMessage()),
          e);
    }
  }

  private void round(Death death) throws IOException, InterruptedException {
    happenings.whileWatched();
    List<String> fences = health.fencedIds();
    // A reboot wipes the kernel log, so it may only follow news that the daemon has shown.
    boolean reboots = random.nextInt(6) == 0;
    if (reboots) {
      death.strike(happenings::changeJobs);
    } else {
      happenings.atAnyTime();
      death.strike(happenings::kernelXid);
    }
    examine(fences);
    if (reboots) {
      happenings.reboot();
      fences = health.fencedIds();
    }
    for (int left = random.nextInt(3); left > 0; left--) {
      happenings.atAnyTime();
    }
    if (random.nextInt(3) == 0) {
      death.strikeAtStart();
      examine(fences);
    }
    restart();
  }

  private void examine(List<String> fences) throws IOException {
    life.died();
    remains.check();
    assertThat(daemon.log()).as("the log").doesNotContain("Exception in", "annot ");
    if (remains.holdDraftSince(life.launchedAtMillis())) {
      story.count("deaths in the middle of a write", "");
    }
    if (!daemon.machineAd().isEmpty()) {
      assertThat(fences)
          .as("fences that the last machine.ad must hold")
          .isSubsetOf(HealthModel.fencedIds(daemon.machineAd()));
    }
  }

  private void restart() throws InterruptedException {
    life.start();
    story.note("ready");
    eventually(health::checkVerdicts);
    health.checkLedger();
    eventually(jobs::check);
  }

  @Override
  public void close() {
    daemon.close();
    workload.close();
  }
}
