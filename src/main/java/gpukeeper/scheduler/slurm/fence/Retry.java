package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.SlurmNode;
import java.util.stream.Stream;

/**
 * When a live fence that failed is tried again, where no look can see the end of the cause and each
 * try would open the GPUs. Slurm keeps only the drain's reason between passes, so these endings of
 * its first clause are a stored format.
 */
enum Retry {
  PLACEHOLDERS_LOST(
      "the placeholders end, are rewritten or never get it: mend that, then resume the node"),
  WHEN_RESUMED(": mend that, then resume the node"),
  WHEN_EMPTY(": it is tried again when the node is empty"),
  WHEN_UNRESERVED(": it is tried again when the reservation is over"),
  NEXT_PASS("");

  /** Starts that clause, and a semicolon ends it. */
  static final String NO_LIVE_FENCE = "no live fence, as ";

  final String ending;

  Retry(String ending) {
    this.ending = ending;
  }

  static Retry of(SlurmNode node) {
    boolean ours = node.drainedByUs() && node.reason().startsWith(SlurmNode.TAG + NO_LIVE_FENCE);
    String clause = ours ? node.reason().split(";", 2)[0] : "";
    return Stream.of(values()).filter(it -> clause.endsWith(it.ending)).findFirst().orElseThrow();
  }

  static boolean isBarred(SlurmNode node) {
    return switch (of(node)) {
      case PLACEHOLDERS_LOST, WHEN_RESUMED -> true;
      case WHEN_EMPTY -> !node.state().contains("IDLE");
      case WHEN_UNRESERVED -> node.reserved();
      case NEXT_PASS -> false;
    };
  }
}
