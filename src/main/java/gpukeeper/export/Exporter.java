package gpukeeper.export;

import gpukeeper.node.NodeState;
import java.io.IOException;
import java.time.Duration;

/** Delivers the node's state somewhere. One that fails or hangs is reported, and harms no other. */
public interface Exporter {
  /** The code of the notice about it. */
  String name();

  /**
   * Called at each change of verdict, and never twice at once.
   *
   * @return the longest pause until the next call
   * @throws IOException with the cause and the remedy, which become a notice
   */
  Duration export(NodeState state) throws IOException;
}
