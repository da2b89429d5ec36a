package gpukeeper.node;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.sampling.Sampler;
import gpukeeper.sampling.SteppedLanes;
import gpukeeper.util.Clock;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntPredicate;

/** A {@link Node} without its threads. Like it, it leaves out rounds while nothing stirs. */
public final class SteppedNode implements AutoCloseable {
  private final AtomicBoolean news = new AtomicBoolean(true);
  private final KernelFeed kernel = new KernelFeed(() -> news.set(true));
  private final SteppedLanes lanes;
  private final HostMonitor host;
  private final HealthLoop loop;
  private int kernelRecordsRead;
  private int waited;

  public SteppedNode(NodeSetup setup, Clock clock, IntPredicate hangs) {
    Sampler sampler = new Sampler(setup.source(), setup.interval(), clock, () -> news.set(true));
    lanes = new SteppedLanes(sampler, hangs);
    host = new HostMonitor(setup, clock, kernel, () -> news.set(true));
    loop = new HealthLoop(setup, clock, sampler, kernel, host, false);
    sampler.setDetached(setup.detachWanted().getAsBoolean());
    kernelRecordsRead = (int) loop.kernelSequence() + 1;
    kernel.caughtUp();
  }

  /** About a second's work. {@code kernelLog} is this boot's, numbered from 0. */
  public void step(List<KernelEvent> kernelLog) {
    while (kernelRecordsRead < kernelLog.size()) {
      kernel.event(kernelLog.get(kernelRecordsRead++));
    }
    lanes.step();
    host.pollers().forEach(HostPoller::poll);
    if (news.getAndSet(false) || loop.isDue(++waited)) {
      waited = 0;
      loop.round(changed -> {});
    }
  }

  public NodeState state() {
    return loop.state();
  }

  @Override
  public void close() {
    lanes.close();
  }
}
