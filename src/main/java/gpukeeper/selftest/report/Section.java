package gpukeeper.selftest.report;

import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Locale;

/** What one phase has found so far. No text in it can break a line or move the cursor. */
final class Section {
  private static final int WIDTH = 100;
  private static final int LONGEST_CELL = 110;

  /** How a phase came out. */
  enum State {
    DONE,
    SKIPPED,
    /** Done, and it found something that wants a look. */
    LOOK,
    FAILED;

    String word() {
      return this == LOOK || this == FAILED ? name() : Text.word(this);
    }
  }

  final String title;
  private final StringBuilder brief = new StringBuilder();
  private final StringBuilder details = new StringBuilder();
  private State state = State.FAILED;
  private String headline = "The run was stopped before this was done.";
  private boolean wantsLook;

  Section(String title) {
    this.title = title;
  }

  synchronized void say(String sentences) {
    brief.append(wrap(sentences));
  }

  /** Says it, and marks the phase in the summary. */
  synchronized void warn(String sentences) {
    wantsLook = true;
    say(sentences);
  }

  /** The first row is the heading. Without another, nothing is shown. */
  synchronized void table(List<List<String>> rows) {
    brief.append(columns(rows));
  }

  synchronized void detail(String sentences) {
    details.append(wrap(sentences));
  }

  synchronized void detailTable(List<List<String>> rows) {
    details.append(columns(rows));
  }

  synchronized void end(State how, String summary) {
    state = wantsLook && how != State.FAILED ? State.LOOK : how;
    headline = Text.oneLine(summary, 1000);
  }

  synchronized State state() {
    return state;
  }

  synchronized String headline() {
    return headline;
  }

  synchronized String brief() {
    return titled(brief);
  }

  synchronized String details() {
    return titled(details);
  }

  private String titled(StringBuilder body) {
    return body.isEmpty() ? "" : "\n== " + title + "\n" + body;
  }

  private static String wrap(String sentences) {
    StringBuilder lines = new StringBuilder();
    int start = 0;
    for (String word : Text.oneLine(sentences, 10_000).split(" +", -1)) {
      if (lines.length() > start && lines.length() - start + word.length() >= WIDTH) {
        start = lines.append('\n').length();
      }
      lines.append(lines.length() > start ? " " : "").append(word);
    }
    return lines + "\n";
  }

  /** An empty cell shows as a dash. */
  private static String columns(List<List<String>> rows) {
    Table table = new Table();
    rows.forEach(row -> table.row(row.stream().map(Section::cell).toArray()));
    return rows.size() > 1 ? String.join("\n", table.lines("  ")) + "\n" : "";
  }

  private static String cell(String text) {
    String line = Text.oneLine(text, LONGEST_CELL);
    boolean cut = text.codePointCount(0, text.length()) > LONGEST_CELL;
    return line.isEmpty() ? "-" : line + (cut ? "..." : "");
  }

  /** To three or four digits, in the unit that fits. */
  static String time(double seconds) {
    if (seconds >= 1) {
      return String.format(Locale.ROOT, "%.3f s", seconds);
    }
    double scaled = seconds * (seconds >= 1e-3 ? 1e3 : 1e6);
    return String.format(Locale.ROOT, scaled < 100 ? "%.2f " : "%.1f ", scaled)
        + (seconds >= 1e-3 ? "ms" : "us");
  }
}
