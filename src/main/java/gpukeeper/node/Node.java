package gpukeeper.node;

import gpukeeper.gpu.CallTally;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Meters;
import gpukeeper.health.detect.Occupancy;
import gpukeeper.host.KernelLog;
import gpukeeper.sampling.Sampler;
import gpukeeper.util.Clock;
import gpukeeper.util.Signal;
import gpukeeper.util.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** Joins sampling, the host and the ledger: judges the node at any news, and now and then. */
public final class Node {
  private static final Duration ROUND = Duration.ofSeconds(1);

  /** Between rounds, so that a flood of news is judged in batches. */
  private static final Duration BREATH = Duration.ofMillis(40);

  private static final long STALLED = Duration.ofMinutes(1).toNanos();

  private final NodeSetup setup;
  private final boolean readOnly;
  private final Signal news = new Signal();
  private final Sampler sampler;
  private final KernelFeed kernel = new KernelFeed(news::raise);
  private final HostMonitor host;
  private final HealthLoop loop;

  /** A {@code readOnly} node counts what the ledger holds and adds nothing to it. */
  public Node(NodeSetup setup, boolean readOnly) {
    this.setup = setup;
    this.readOnly = readOnly;
    Duration toStart = Sampler.timeToStart(setup.system().gpusOnBus().size());
    sampler = new Sampler(setup.source(), setup.interval(), Clock.SYSTEM, news::raise, toStart);
    host = new HostMonitor(setup, Clock.SYSTEM, kernel, news::raise);
    loop = new HealthLoop(setup, Clock.SYSTEM, sampler, kernel, host, readOnly);
  }

  /** {@code onChange} gets each state whose verdicts differ from the last. It must not block. */
  public void start(Consumer<NodeState> onChange) {
    sampler.setDetached(setup.runFolder().detachWanted());
    sampler.start();
    Path log = setup.host().kernelLog();
    List<KernelEvent> saved = setup.host().savedLog();
    if (log == null) {
      kernel.caughtUp();
    } else if (saved != null) {
      Threads.start("kernel-log", () -> feed(saved));
    } else if (readOnly) {
      KernelLog.forOneLook(log, loop.kernelSequence(), kernel).start();
    } else {
      new KernelLog(log, loop.kernelSequence(), kernel).start();
    }
    host.pollers().forEach(HostPoller::start);
    Threads.start(
        "judge",
        () -> {
          while (true) {
            loop.round(onChange);
            Threads.pause(BREATH);
            awaitCause();
          }
        });
  }

  /** The last verdicts with the latest samples. It never waits for the driver or the disk. */
  public NodeState state() {
    return loop.state();
  }

  public Meters meters() {
    return sampler.meters();
  }

  public List<CallTally> calls() {
    return setup.source().calls();
  }

  /** Whether the daemon itself works, whatever the GPUs do. */
  public boolean alive() {
    return System.nanoTime() - loop.judgedAt() < STALLED;
  }

  /** Whether the state holds the answer or the failure of the BMC, the ports and every check. */
  public boolean hostAsked() {
    return loop.hostJudged();
  }

  /** Until this is called, memory that nobody seems to hold is no fault. */
  public void setOccupancy(Occupancy occupancy) {
    host.setOccupancy(occupancy);
  }

  private void feed(List<KernelEvent> saved) {
    loop.newsIn(saved).forEach(kernel::event);
    kernel.caughtUp();
  }

  private void awaitCause() {
    int waited = 1;
    while (!news.await(ROUND.minus(BREATH)) && !loop.isDue(waited)) {
      waited++;
    }
  }
}
