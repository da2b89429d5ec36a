package gpukeeper.util;

import java.util.List;

/** Spells words as one would type them into a POSIX shell. */
public final class Shell {
  private Shell() {}

  public static String word(String text) {
    return text.matches("[\\w@%+=:,./-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }

  public static String line(List<String> words) {
    return String.join(" ", words.stream().map(Shell::word).toList());
  }
}
