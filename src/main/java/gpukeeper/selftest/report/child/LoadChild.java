package gpukeeper.selftest.report.child;

import gpukeeper.gpu.DriverException;
import gpukeeper.selftest.cuda.BurnKernel;
import gpukeeper.selftest.cuda.CudaDevice;
import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** The process that puts our own load on one card. */
public final class LoadChild implements Protocol.Server {
  private static final long MIB = 1 << 20;

  /** Larger than any card's cache, so that writing it shows as memory traffic. */
  private static final long BUFFER_BYTES = 256 * MIB;

  private static final long KERNEL_NANOS = 4_000_000;
  private static final int MOST_ROUNDS = 1 << 22;
  private static final int LAUNCHES_IN_A_STEP = 10;

  /** What the load does between requests. */
  public enum Pattern {
    REST,
    STEADY,
    /** Bursts of changing length, so that a sensor has a new value whenever it is refreshed. */
    PULSES
  }

  /** The kinds of job whose speed is measured. */
  public enum Work {
    LAUNCH_BOUND,
    COMPUTE_BOUND,
    /** Unlike a launch, an allocation always enters the kernel driver, as NVML does. */
    ALLOCATION_BOUND
  }

  /** The answer to {@code open}. */
  public record Opened(String uuid, int multiprocessors, double kernelSeconds, long wrongResults) {}

  /** The answer to {@code time}: how long one step of the work took. */
  public record Steps(double meanSeconds, double worstSeconds) {}

  private final SplittableRandom random = new SplittableRandom(1);
  private @Nullable CudaDevice device;
  private @Nullable BurnKernel kernel;
  private Pattern pattern = Pattern.REST;
  private long buffer;
  private int rounds = 64;

  private LoadChild() {}

  public static void main(String[] arguments) throws InterruptedException {
    Protocol.serve(new LoadChild());
  }

  @Override
  public Object answer(List<String> request) throws DriverException {
    return switch (request.get(0)) {
      case "open" -> open(request.subList(1, request.size()));
      case "play" -> {
        pattern = Pattern.valueOf(request.get(1));
        yield pattern;
      }
      case "time" -> time(Work.valueOf(request.get(1)), Duration.parse(request.get(2)));
      default -> throw new IllegalArgumentException("No such request: " + request);
    };
  }

  private Opened open(List<String> uuids) throws DriverException {
    device = new CudaDevice(uuids);
    kernel = new BurnKernel(device());
    kernel().launch(rounds);
    long wrong = kernel().wrongSums(BurnKernel.answers(rounds), 1);
    buffer = device().allocate(BUFFER_BYTES);
    device().fill(buffer, (byte) 0, BUFFER_BYTES);
    device().synchronize();
    long nanos;
    do {
      rounds *= 2;
      // The shorter of two, since one hitch would leave the kernel too short to fill the card.
      nanos = Math.min(step(Work.COMPUTE_BOUND), step(Work.COMPUTE_BOUND));
    } while (nanos < KERNEL_NANOS && rounds < MOST_ROUNDS);
    return new Opened(device().uuid, device().multiprocessors, nanos / 1e9, wrong);
  }

  private Steps time(Work work, Duration length) throws DriverException {
    long total = 0;
    long worst = 0;
    long steps = 0;
    do {
      long nanos = step(work);
      total += nanos;
      worst = Math.max(worst, nanos);
      steps++;
    } while (total < length.toNanos());
    return new Steps(total / 1e9 / steps, worst / 1e9);
  }

  /** Returns its nanoseconds. */
  private long step(Work work) throws DriverException {
    long start = System.nanoTime();
    switch (work) {
      case LAUNCH_BOUND -> {
        for (int i = 0; i < LAUNCHES_IN_A_STEP; i++) {
          kernel().launchEmpty();
        }
      }
      case COMPUTE_BOUND -> kernel().launch(rounds);
      case ALLOCATION_BOUND -> device().free(device().allocate(16 * MIB));
    }
    device().synchronize();
    return System.nanoTime() - start;
  }

  @Override
  public boolean work() throws DriverException {
    switch (pattern) {
      case REST -> {}
      case STEADY -> burn();
      case PULSES -> pulse();
    }
    return pattern != Pattern.REST;
  }

  private void burn() throws DriverException {
    for (int i = 0; i < 8; i++) {
      device().fill(buffer, (byte) random.nextInt(), BUFFER_BYTES);
    }
    step(Work.COMPUTE_BOUND);
  }

  /** The share of busy time sweeps up and down, which also moves means and temperatures. */
  private void pulse() throws DriverException {
    double share = 0.5 + 0.4 * Math.sin(System.nanoTime() / 1e9);
    long start = System.nanoTime();
    long extra = device().allocate(random.nextInt(1, 17) * 4L * MIB);
    for (int i = random.nextInt(1, 4); i > 0; i--) {
      burn();
    }
    device().free(extra);
    long busy = System.nanoTime() - start;
    Threads.pause(Duration.ofNanos((long) Math.min(busy * (1 - share) / share, 2e8)));
  }

  private CudaDevice device() {
    return Objects.requireNonNull(device, "`open` comes first");
  }

  private BurnKernel kernel() {
    return Objects.requireNonNull(kernel, "`open` comes first");
  }
}
