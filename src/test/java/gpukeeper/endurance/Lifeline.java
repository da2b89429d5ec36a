package gpukeeper.endurance;

import gpukeeper.testing.Call;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.time.Duration;
import java.time.Instant;

/** Starts the daemon again and again, and tells the job model when none can have been sampling. */
final class Lifeline {
  private static final long PATIENCE = Duration.ofMinutes(1).toNanos();

  final Daemon daemon;

  private final Call init;
  private final JobModel jobs;
  private long initsAtDeath;
  private Instant diedAt = Instant.now();
  private long startUpNanos;
  private long launchedAtMillis;

  Lifeline(Daemon daemon, StandIn nvml, JobModel jobs) {
    this.daemon = daemon;
    this.init = nvml.init();
    this.jobs = jobs;
  }

  void died() {
    initsAtDeath = init.count();
    diedAt = Instant.now();
    jobs.daemonDied();
  }

  void launch() {
    launchedAtMillis = System.currentTimeMillis();
    isStillBlind();
    daemon.launch();
  }

  void start() throws InterruptedException {
    long began = System.nanoTime();
    launch();
    while (daemon.isAlive() && isStillBlind() && System.nanoTime() - began < PATIENCE) {
      Thread.sleep(10);
    }
    daemon.awaitOk("/readyz");
    startUpNanos = System.nanoTime() - began;
  }

  /** Ends early if the daemon does. */
  void pause(long nanos) throws InterruptedException {
    for (long began = System.nanoTime(); daemon.isAlive() && System.nanoTime() - began < nanos; ) {
      isStillBlind();
      Thread.sleep(5);
    }
  }

  private boolean isStillBlind() {
    Instant now = Instant.now();
    if (init.count() != initsAtDeath) {
      return false;
    }
    jobs.blind(diedAt, now);
    return true;
  }

  /** Of the last start that was allowed to finish. */
  long startUpNanos() {
    return startUpNanos;
  }

  long launchedAtMillis() {
    return launchedAtMillis;
  }
}
