package gpukeeper.maintenance;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.GpuReport;
import gpukeeper.api.LiveFeed;
import gpukeeper.api.Report;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.health.Baseline;
import gpukeeper.health.Health;
import gpukeeper.installation.Installation;
import gpukeeper.installation.OneShotScan;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Follows a card through its test, and says when the test must stop. */
final class TestWatch implements AutoCloseable {
  private static final Duration STEP = Duration.ofMillis(500);

  /** For the last Xid's line, and the last second's clock reasons. */
  private static final Duration LAST_WORD = Duration.ofSeconds(1);

  /** The daemon reads the error counters every five seconds. */
  private static final Duration SLOW_READINGS = Duration.ofSeconds(6);

  private static final Duration PATIENCE = Duration.ofSeconds(15);

  private final Hold hold;
  private final Installation installation;
  private final DaemonClient daemon;
  private final String card;
  private final Symptoms symptoms;
  private final Set<Long> ownProcesses = new HashSet<>();
  private @Nullable FileChannel viewing;
  private @Nullable String lost;
  private boolean stopped;
  private boolean unwatched;
  private boolean sawNoDaemon;
  private long heardAt = System.nanoTime();
  private long lookedAt = System.nanoTime() - STEP.toNanos();

  TestWatch(Hold hold, GpuReport gpu, Baseline best) {
    this.hold = hold;
    installation = hold.installation;
    daemon = new DaemonClient(installation.runFolder);
    card = gpu.id();
    Optional<Report> node = daemon.ifRunning();
    symptoms = new Symptoms(node.orElseGet(() -> scan(true)).gpu(card).orElse(gpu), best);
    try {
      viewing = new LiveFeed(installation.runFolder).subscribe();
    } catch (IOException noDaemon) {
      // It only makes the reports come more often.
    }
  }

  /** True once going on can tell no more. It may be asked often. */
  boolean mustStop() {
    if (lost == null && System.nanoTime() - lookedAt >= STEP.toNanos()) {
      ProcessHandle.current().descendants().forEach(child -> ownProcesses.add(child.pid()));
      look();
      lookedAt = System.nanoTime();
    }
    stopped = lost != null || unwatched || !symptoms.all().isEmpty();
    return stopped;
  }

  private void look() {
    if (lost == null) {
      lost =
          installation.detach().stands()
              ? "gpukeeper was detached from the driver."
              : hold.whyLost().orElse(null);
    }
    Optional<Report> report = daemon.ifRunning();
    report.flatMap(node -> node.gpu(card)).ifPresent(symptoms::see);
    if (report.isPresent() || !installation.daemonRuns()) {
      heardAt = System.nanoTime();
      sawNoDaemon |= report.isEmpty();
    }
    unwatched |= System.nanoTime() - heardAt > PATIENCE.toNanos();
  }

  /** A failure needs no witness, but a pass does. */
  void requireWatched() {
    if (unwatched) {
      throw new Busy(
          "The test does not count, since the daemon stood still and did not watch the card. See"
              + " its log, or restart it.");
    }
    if (sawNoDaemon) {
      hold.note.accept(
          "No daemon ran for all or part of the test, so a slowdown may have gone unseen.");
    }
  }

  /**
   * What was wrong with the card, up to the test's last moment.
   *
   * @param tested false if the test could not be run, and then says nothing of the card
   * @throws Busy if the card did not stay ours
   */
  List<String> finish(boolean tested) {
    look();
    if ((tested || stopped) && lost == null) {
      Report node = lastWord();
      look();
      if (node.driver().state() != DriverStatus.State.UP && lost == null) {
        lost = "The driver cannot be read. See `gpukeeper status`.";
      }
      Optional<GpuReport> last = node.gpu(card);
      symptoms.seeLast(last.orElse(null));
      last.filter(gpu -> lost == null).ifPresent(this::requireNoStranger);
    }
    if (lost != null) {
      throw new Busy("The test was broken off. " + lost);
    }
    return tested || stopped ? symptoms.all() : new ArrayList<>();
  }

  /** A scan has the error counters at once. Only the daemon has the slowdowns that are over. */
  private Report lastWord() {
    Instant end = Instant.now();
    Report scan = scan(daemon.ifRunning().isEmpty());
    Optional<GpuReport> fresh = scan.gpu(card).filter(gpu -> !gpu.readings().isEmpty());
    fresh.ifPresent(symptoms::seeCounters);
    Instant settled = end.plus(fresh.isPresent() ? LAST_WORD : SLOW_READINGS);
    Supplier<Optional<Report>> late =
        () -> daemon.ifRunning().filter(node -> node.time().isAfter(settled));
    Threads.await(
        () -> !installation.daemonRuns() || late.get().filter(this::hasAVerdict).isPresent(),
        Duration.ofMillis(50),
        PATIENCE);
    Optional<Report> last = late.get();
    unwatched |= last.isEmpty() && installation.daemonRuns();
    return last.orElse(scan);
  }

  private boolean hasAVerdict(Report node) {
    return node.gpu(card).filter(gpu -> gpu.health() != Health.UNKNOWN).isPresent();
  }

  /** A stranger's Xid or load is no evidence. Our own child takes a moment to leave the list. */
  private void requireNoStranger(GpuReport gpu) {
    if (!Threads.await(() -> stranger(gpu).isEmpty(), STEP, Duration.ofSeconds(5))) {
      lost = stranger(gpu).map(why -> Hold.notFree(gpu, why)).orElse(null);
    }
  }

  private Optional<String> stranger(GpuReport gpu) {
    return CardUse.process(
        CardUse.processes(installation, gpu).orElse(List.of()).stream()
            .filter(pid -> !ownProcesses.contains(pid))
            .toList());
  }

  private Report scan(boolean withKernelLog) {
    return OneShotScan.of(installation, false, withKernelLog, null).report();
  }

  @Override
  public void close() {
    try {
      if (viewing != null) {
        viewing.close();
      }
    } catch (IOException harmless) {
      // It was only locked.
    }
  }
}
