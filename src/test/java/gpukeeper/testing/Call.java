package gpukeeper.testing;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One NVML function, one field or every function, on one GPU or on the whole node. A setting lasts
 * until {@link #recovers}, and the narrowest one wins.
 */
public final class Call {
  private final Cells owner;
  private final List<Cells> counted;
  private final int call;

  Call(Cells owner, List<Cells> counted, int call) {
    this.owner = owner;
    this.counted = counted;
    this.call = call;
  }

  public Call returns(int code) {
    return fault("kReturns", code);
  }

  /** Blocks, whatever signals come, until another setting or {@link #recovers} lets it go. */
  public Call hangs() {
    return fault("kHangs");
  }

  /** Dies of SIGSEGV, and takes the calling process along. */
  public Call crashes() {
    return fault("kCrashes");
  }

  /** Reports success and leaves its outputs as they were. */
  public Call writesNothing() {
    return fault("kWritesNothing");
  }

  /** Reports success and fills its outputs, counts and handles too, with new bytes each time. */
  public Call writesGarbage(long seed) {
    return fault("kWritesGarbage", seed);
  }

  /** Waits first. Combines with the other settings. */
  public Call takes(Duration delay) {
    owner.set("delay_ns", call, delay.toNanos());
    return this;
  }

  public Call recovers() {
    return takes(Duration.ZERO).fault("kWorks");
  }

  /** How many calls have begun, by all processes. */
  public long count() {
    int last = call == Layout.EVERY_FUNCTION ? Layout.FUNCTIONS.size() : call;
    return counted.stream()
        .flatMapToLong(
            cells -> IntStream.rangeClosed(call, last).mapToLong(i -> cells.get("calls", i)))
        .sum();
  }

  private Call fault(String kind, long argument) {
    owner.set("fault_argument", call, argument);
    return fault(kind);
  }

  private Call fault(String kind) {
    owner.set("fault", call, Layout.constant(kind));
    return this;
  }
}
