package gpukeeper.scheduler.kubernetes.fence;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one way to fence a single card asks for next, and why the node cannot do without a taint.
 */
final class Narrowing {
  final List<Step> steps = new ArrayList<>();

  /** Null if the fence is confirmed. */
  @Nullable String gap;

  /** Whether the gap should close by itself in a moment. */
  boolean waiting;

  void stuck(String why) {
    gap = why;
  }

  void await(String why) {
    gap = gap == null ? why : gap;
    waiting = true;
  }
}
