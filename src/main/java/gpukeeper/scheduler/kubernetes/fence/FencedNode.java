package gpukeeper.scheduler.kubernetes.fence;

import java.time.Duration;

/** The node as the reconciler sees and changes it. A failure is an {@code EnforceException}. */
interface FencedNode {
  /** One request. */
  NodeMarks marks();

  Snapshot look();

  /** Whether, at the last look, the taint held up a pod or an upgrade of the GPU Operator. */
  boolean operatorWaits();

  /** Returns false, and writes nothing, if the node is no longer as it was last read. */
  boolean mark(NodeMarks marks);

  void apply(Step step);

  void pause(Duration time);
}
