package gpukeeper.scheduler.slurm;

import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Slurm's lists of nodes and of device files, such as {@code gpu[01-03,7],login}. */
public final class HostList {
  private static final int MOST_NAMES = 200_000;
  private static final int MOST_CHARACTERS = 4 << 20;
  private static final int LONGEST_NAME = 255;
  private static final Pattern ITEM =
      Pattern.compile("(?:[^\\[\\],\\s]++|\\[[^\\[\\]]*+\\])++|([\\[\\]])");
  private static final Pattern RANGE = Pattern.compile("(\\d{1,9})(?:-(\\d{1,9}))?");

  private final List<String> names = new ArrayList<>();
  private int characters;

  private HostList() {}

  /**
   * The names in the order written.
   *
   * @throws IllegalArgumentException if it is no such list
   */
  public static List<String> expand(String list) {
    HostList expanded = new HostList();
    Matcher item = ITEM.matcher(list);
    while (item.find()) {
      if (item.group(1) != null) {
        throw refusal(list, "has a bracket without its partner");
      }
      expanded.addNames("", item.group());
    }
    return expanded.names;
  }

  private void addNames(String done, String rest) {
    int open = rest.indexOf('[');
    if (done.length() + (open < 0 ? rest.length() : open) > LONGEST_NAME) {
      throw refusal(done + rest, "makes a name of more than " + LONGEST_NAME + " characters");
    }
    if (open < 0) {
      characters += done.length() + rest.length();
      if (names.size() == MOST_NAMES || characters > MOST_CHARACTERS) {
        throw refusal(done + rest, "is in a list of more than " + MOST_NAMES + " names or 4 MiB");
      }
      names.add(done + rest);
      return;
    }
    int close = rest.indexOf(']');
    for (String part : rest.substring(open + 1, close).split(",", -1)) {
      Matcher range = RANGE.matcher(part);
      if (!range.matches()) {
        throw refusal(rest, "has something other than numbers in brackets");
      }
      String first = range.group(1);
      int last = Integer.parseInt(range.group(2) == null ? first : range.group(2));
      if (last < Integer.parseInt(first)) {
        throw refusal(rest, "has a range that runs backwards");
      }
      for (int number = Integer.parseInt(first); number <= last; number++) {
        String digits = Integer.toString(number);
        String padding = "0".repeat(Math.max(0, first.length() - digits.length()));
        addNames(done + rest.substring(0, open) + padding + digits, rest.substring(close + 1));
      }
    }
  }

  private static IllegalArgumentException refusal(String list, String fault) {
    return new IllegalArgumentException("'" + Text.oneLine(list, 80) + "' " + fault);
  }
}
