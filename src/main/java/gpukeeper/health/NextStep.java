package gpukeeper.health;

import java.util.StringJoiner;

/** Puts a remedy into words, with the commands that go with it. */
final class NextStep {
  private NextStep() {}

  static String words(Card card, Rule rule, Remedy remedy) {
    String id = Card.shortId(card.id());
    String forget = "`gpukeeper forget " + id + "`";
    StringJoiner words = new StringJoiner(" ");
    switch (remedy) {
      case NOTHING -> {}
      case RESET ->
          words.add(
              "Next: reset the GPU (`gpukeeper detach`, `nvidia-smi -r`, `gpukeeper attach`"
                  + (rule.kind() == Rule.Kind.CONDITION
                      ? ")."
                      : ", `gpukeeper release " + id + "`)."));
      case REBOOT -> words.add("Next: reboot the node.");
      case POWER_CYCLE -> words.add("Next: power cycle the node.");
      case REPLACE ->
          words.add("Next: replace the card (`gpukeeper locate " + id + "`), then " + forget + ".");
    }
    if (!rule.advice().isEmpty()) {
      words.add(rule.advice() + ".");
    }
    if (rule.code().equals("missing")) {
      words.add("If it was swapped or taken out for good, run " + forget + ".");
    }
    return words.toString();
  }
}
