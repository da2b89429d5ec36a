package gpukeeper.health.verdict;

import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Card;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rule;

/** Puts a remedy into words, with the commands that go with it. */
final class NextStep {
  private NextStep() {}

  static String words(Card card, Rule rule, Remedy remedy) {
    String id = GpuRef.shortId(card.id());
    boolean node = card.equals(Card.NODE);
    String next =
        switch (remedy) {
          case NOTHING -> "";
          case RESET ->
              node
                  ? "Next: reset all of the node's GPUs, or reboot it."
                  : "Next: reset the GPU with `gpukeeper reset " + id + "`.";
          case REBOOT -> "Next: reboot the node.";
          case POWER_CYCLE -> "Next: power cycle the node.";
          case REPLACE ->
              node
                  ? "Next: replace the part."
                  : "Next: replace the card (`gpukeeper locate %s`), then `gpukeeper forget %s`."
                      .formatted(id, id);
        };
    return rule.advice().isEmpty()
        ? next
        : (next + " " + rule.advice().replace("{}", id) + ".").strip();
  }
}
