package gpukeeper.export.prometheus;

import gpukeeper.health.Card;
import java.util.Objects;

/** The labels of a series, as the text formats spell them between the braces. */
public record Labels(String text) {
  public static final Labels EMPTY = new Labels("");

  static Labels of(String... namesAndValues) {
    return EMPTY.add(namesAndValues);
  }

  /** What every series of a card starts with, so that they can be joined. */
  static Labels of(Card card) {
    return of("gpu", Objects.toString(card.index(), "none"), "uuid", card.id());
  }

  public Labels add(String... namesAndValues) {
    StringBuilder more = new StringBuilder(text.length() + 32).append(text);
    for (int at = 0; at < namesAndValues.length; at += 2) {
      String value =
          namesAndValues[at + 1].replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
      more.append(more.isEmpty() ? "" : ",").append(namesAndValues[at]);
      more.append("=\"").append(value).append('"');
    }
    return new Labels(more.toString());
  }
}
