package gpukeeper.config;

import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;

/** Finds what a misspelt word was meant to be. */
final class Spelling {
  private static final int LONGEST_WORD = 100;

  private Spelling() {}

  /** Keys are also compared by their last part, for one that stands in the wrong section. */
  static String nearest(String word, Collection<String> valid) {
    return valid.stream()
        .min(
            Comparator.comparingInt(
                candidate ->
                    Math.min(
                        2 * distance(word, candidate),
                        3 + 2 * distance(lastPart(word), lastPart(candidate)))))
        .orElseThrow();
  }

  /** Whether a word is a near miss of a key, in whatever section. */
  static boolean mayMean(String word, String key) {
    return distance(lastPart(word), lastPart(key)) <= 2;
  }

  private static String lastPart(String key) {
    return key.substring(key.lastIndexOf('.') + 1);
  }

  /** The edits between two words, ignoring case and the choice of - or _. */
  static int distance(String first, String second) {
    String a = plain(first);
    String b = plain(second);
    int[] row = new int[b.length() + 1];
    Arrays.setAll(row, j -> j);
    for (int i = 1; i <= a.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j <= b.length(); j++) {
        int replace = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, 1 + Math.min(row[j], row[j - 1]));
      }
    }
    return row[b.length()];
  }

  private static String plain(String word) {
    return word.substring(0, Math.min(word.length(), LONGEST_WORD))
        .toLowerCase(Locale.ROOT)
        .replace('_', '-');
  }
}
