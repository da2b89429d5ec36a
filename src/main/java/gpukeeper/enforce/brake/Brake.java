package gpukeeper.enforce.brake;

import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import java.util.Optional;

/** What a pass must ask the cluster. No method throws because the cluster cannot be asked. */
public interface Brake {
  /** For a node that is in no cluster. */
  Brake NONE =
      new Brake() {
        @Override
        public NodeVerdicts limit(NodeVerdicts verdicts, Journal journal) {
          return verdicts;
        }

        @Override
        public Optional<String> takeTurn() {
          return Optional.empty();
        }

        @Override
        public void endTurn() {}
      };

  /** The verdicts without the fences that must be withheld. Every pass begins with it. */
  NodeVerdicts limit(NodeVerdicts verdicts, Journal journal);

  /**
   * Takes or renews the node's turn to reset, reboot or evict, which outlasts a reboot.
   *
   * @return why it must wait, in a few words that do not change from pass to pass
   */
  Optional<String> takeTurn();

  /** Ends every pass that needs no turn, so it must cost nothing on a node that has none. */
  void endTurn();
}
