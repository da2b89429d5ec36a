package gpukeeper.usage;

import gpukeeper.util.Text;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/**
 * The rows that a scheduler's program prints, each cell followed by {@link #DELIMITER}. Neither
 * scheduler escapes anything, so a cell may hold line breaks and every fixed delimiter.
 */
public final class Rows {
  /** New in each process, so that no stored text holds it. */
  public static final String DELIMITER =
      "<" + Long.toString(ThreadLocalRandom.current().nextLong(1L << 40), 36) + ">";

  private Rows() {}

  /**
   * Cells come stripped, with spaces for control characters.
   *
   * @throws IOException with the program's own words, if it fails
   */
  public static void of(
      List<String> command,
      Map<String, String> environment,
      int columns,
      QueryLog log,
      Consumer<List<String>> each)
      throws IOException {
    Consumer<String> remark = text -> log.note(command.get(0) + " said: " + text);
    try (Child child = new Child(command, environment)) {
      child.input().close();
      boolean whole = read(child.output(), columns, each.andThen(row -> log.count()), remark);
      String errors = child.finish();
      if (!whole) {
        throw new IOException("its answer ends in the middle of a record");
      }
      if (!errors.isEmpty()) {
        remark.accept(errors);
      }
    }
  }

  /** A line between rows is a remark. Returns whether the last row was whole. */
  static boolean read(
      BufferedReader lines, int columns, Consumer<List<String>> each, Consumer<String> remark)
      throws IOException {
    List<String> cells = new ArrayList<>(columns);
    StringBuilder cell = new StringBuilder();
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      int from = 0;
      for (int to = line.indexOf(DELIMITER); to >= 0; to = line.indexOf(DELIMITER, from)) {
        cells.add(plain(cell.append(line, from, to)));
        cell.setLength(0);
        from = to + DELIMITER.length();
      }
      if (cells.size() > columns) {
        throw new IOException("a record has more than the " + columns + " fields asked for");
      } else if (cells.size() == columns) {
        each.accept(cells);
        cells = new ArrayList<>(columns);
      } else if (!cells.isEmpty()) {
        cell.append(line, from, line.length()).append(' ');
      } else if (!line.isBlank()) {
        remark.accept(Text.oneLine(line, 200));
      }
    }
    return cells.isEmpty();
  }

  private static String plain(StringBuilder cell) {
    for (int i = 0; i < cell.length(); i++) {
      if (cell.charAt(i) < ' ') {
        cell.setCharAt(i, ' ');
      }
    }
    return cell.toString().strip();
  }
}
