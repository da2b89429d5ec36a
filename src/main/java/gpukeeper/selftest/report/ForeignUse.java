package gpukeeper.selftest.report;

import gpukeeper.gpu.Reading;
import gpukeeper.selftest.report.child.GpuView;
import java.util.List;
import java.util.Optional;

/** Whether somebody else uses a card. A container hides others' processes, but not their memory. */
final class ForeignUse {
  private static final long MIB = 1 << 20;

  /** Less than any CUDA context takes. Each MIG instance holds a little by itself. */
  private static final long IDLE_BYTES = 64 * MIB;

  private static final long IDLE_INSTANCE_BYTES = 32 * MIB;

  /** Nothing can run in so little. Some idle cards show utilisation all the same. */
  private static final long EMPTY_BYTES = 8 * MIB;

  private static final double IDLE_UTILIZATION = 0.1;

  /** More than our own load takes after its start. */
  private static final long NEWCOMER_BYTES = 192 * MIB;

  private ForeignUse() {}

  /** Empty only on evidence that the card is free. */
  static Optional<String> whyNotFree(GpuView card) {
    List<Long> pids = card.pids();
    double used = usedBytes(card);
    if (pids != null && !pids.isEmpty()) {
      return Optional.of("it has " + pids.size() + (pids.size() == 1 ? " process" : " processes"));
    }
    if (used > IDLE_BYTES + card.instances().size() * IDLE_INSTANCE_BYTES) {
      return Optional.of(Math.round(used / MIB) + " MiB of its memory are in use");
    }
    if (card.get(Reading.UTILIZATION) > IDLE_UTILIZATION && !(used <= EMPTY_BYTES)) {
      return Optional.of("it is " + Math.round(100 * card.get(Reading.UTILIZATION)) + " % busy");
    }
    if (pids == null && Double.isNaN(used)) {
      return Optional.of("neither its processes nor its memory in use can be read");
    }
    return Optional.empty();
  }

  /** Whether anybody has come since {@code start}, which already shows our load. */
  static boolean hasNewcomer(GpuView start, GpuView now) {
    return count(now) > Math.max(1, count(start))
        || usedBytes(now) > usedBytes(start) + NEWCOMER_BYTES;
  }

  private static int count(GpuView card) {
    List<Long> pids = card.pids();
    return pids == null ? 0 : pids.size();
  }

  /** An old driver, which names no reserve, counts it as used. */
  private static double usedBytes(GpuView card) {
    return Double.isNaN(card.get(Reading.MEMORY_RESERVED))
        ? Double.NaN
        : card.get(Reading.MEMORY_USED);
  }
}
