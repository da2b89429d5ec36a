package gpukeeper.util;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Columns of text for a terminal. No cell can move the cursor or break the line. */
public final class Table {
  private static final int LONGEST_CELL = 1000;

  private final List<List<String>> rows = new ArrayList<>();

  /** Null shows as a dash. */
  public Table row(@Nullable Object... cells) {
    rows.add(
        Arrays.stream(cells)
            .map(cell -> cell == null ? "-" : Text.oneLine(cell.toString(), LONGEST_CELL))
            .toList());
    return this;
  }

  public void print(PrintWriter out, String indent) {
    lines(indent).forEach(out::println);
  }

  public List<String> lines(String indent) {
    int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
    for (List<String> row : rows) {
      for (int column = 0; column < row.size(); column++) {
        widths[column] = Math.max(widths[column], row.get(column).length());
      }
    }
    List<String> lines = new ArrayList<>();
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder(indent);
      for (int column = 0; column < row.size(); column++) {
        line.append(row.get(column))
            .append(" ".repeat(widths[column] - row.get(column).length() + 2));
      }
      lines.add(line.toString().stripTrailing());
    }
    return lines;
  }

  public static void printLine(PrintWriter out, String indent, String text) {
    out.println(indent + Text.oneLine(text, 4 * LONGEST_CELL));
  }
}
