package gpukeeper.scheduler.htcondor;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Takes a ClassAd expression apart at its {@code &&}. */
public final class Conjunction {
  private static final Pattern TOKEN =
      Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|=\\?=|&&|\\|\\||[?(){}\\[\\]]");

  private Conjunction() {}

  /** What must each be true for the whole to be, without the brackets around it. */
  public static List<String> terms(String expression) {
    String text = expression.strip();
    List<String> parts = new ArrayList<>();
    int depth = 0;
    int from = 0;
    int firstClosed = -1;
    for (Matcher token = TOKEN.matcher(text); token.find(); ) {
      String word = token.group();
      if ("({[".contains(word)) {
        depth++;
      } else if (")}]".contains(word)) {
        depth--;
        firstClosed = depth == 0 && firstClosed < 0 ? token.end() : firstClosed;
      } else if (depth == 0 && word.equals("&&")) {
        parts.add(text.substring(from, token.start()));
        from = token.end();
      } else if (depth == 0 && (word.equals("||") || word.equals("?"))) {
        return List.of(text);
      }
    }
    if (parts.isEmpty()) {
      boolean bracketed = text.startsWith("(") && firstClosed == text.length();
      return bracketed ? terms(text.substring(1, text.length() - 1)) : List.of(text);
    }
    parts.add(text.substring(from));
    return parts.stream().flatMap(part -> terms(part).stream()).toList();
  }
}
