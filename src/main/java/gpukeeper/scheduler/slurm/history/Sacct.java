package gpukeeper.scheduler.slurm.history;

import static java.util.stream.Collectors.joining;

import gpukeeper.scheduler.slurm.history.SacctRow.Field;
import gpukeeper.usage.Period;
import gpukeeper.usage.QueryLog;
import gpukeeper.usage.Rows;
import gpukeeper.util.Failure;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Asks {@code sacct}, in a way that no variable of the user's changes. */
final class Sacct {
  private static final Map<String, String> ENVIRONMENT =
      Map.of("SLURM_TIME_FORMAT", "%s", "TZ", "UTC0");

  /** slurmdbd and sacct both hold a whole answer in memory, so a period is read in pieces. */
  private static final int ROWS_AT_ONCE = 10_000;

  private static final long SHORTEST_PIECE = 60;
  private static final long DAY = 86_400;

  private final QueryLog log;
  private List<Field> fields = List.of(Field.values());
  private long rowsInPiece;

  Sacct(QueryLog log) {
    this.log = log;
  }

  boolean countsRestarts() {
    return fields.contains(Field.Restarts);
  }

  void jobs(List<String> ids, Consumer<SacctRow> each) {
    try {
      ask(List.of("--jobs=" + String.join(",", ids)), each);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** Each record that was waiting or running in the period, once. */
  void period(Period period, Consumer<SacctRow> each) {
    long length = DAY / 4;
    long longest = Long.MAX_VALUE;
    for (long to = period.until(); to > period.since(); ) {
      long from = Math.max(period.since(), to - length);
      log.step("Reading sacct back to " + time(from).substring(0, 10));
      try {
        piece(new Period(from, to), to == period.until(), each);
      } catch (IOException e) {
        // The site's MaxQueryTimeRange.
        if (!String.valueOf(e.getMessage()).contains("Too wide") || to - from <= SHORTEST_PIECE) {
          throw failure(e);
        }
        length = longest = (to - from) / 2;
        continue;
      }
      if (rowsInPiece > 2 * ROWS_AT_ONCE) {
        length = Math.max(SHORTEST_PIECE, length / 2);
      } else if (rowsInPiece < ROWS_AT_ONCE / 2) {
        // Slowly, since the time before a lull may have been busy.
        length = Math.min(longest, length + Math.min(length, Math.max(DAY, length / 8)));
      }
      to = from;
    }
  }

  /** A record belongs to the piece in which it ends. */
  private void piece(Period piece, boolean isLast, Consumer<SacctRow> each) throws IOException {
    rowsInPiece = 0;
    // sacct takes 0 for no time at all.
    String start = "--starttime=" + time(Math.max(1, piece.since()));
    ask(
        List.of(start, "--endtime=" + time(piece.until())),
        row -> {
          long end = row.number(Field.End);
          if ((end == 0 || end >= piece.until()) ? isLast : end >= piece.since()) {
            rowsInPiece++;
            each.accept(row);
          }
        });
  }

  private static String time(long seconds) {
    return Instant.ofEpochSecond(seconds).toString().replace("Z", "");
  }

  private void ask(List<String> selection, Consumer<SacctRow> each) throws IOException {
    List<String> command = new ArrayList<>(List.of("sacct", "--local", "--allusers"));
    command.addAll(List.of("--allocations", "--duplicates", "--noheader", "--noconvert"));
    command.addAll(List.of("--parsable", "--delimiter=" + Rows.DELIMITER));
    command.add("--format=" + fields.stream().map(Field::name).collect(joining(",")));
    command.addAll(selection);
    try {
      Rows.of(command, ENVIRONMENT, fields.size(), log, cells -> each.accept(new SacctRow(cells)));
    } catch (IOException e) {
      if (!countsRestarts() || !String.valueOf(e.getMessage()).contains("\"Restarts\"")) {
        throw e;
      }
      fields = fields.subList(0, fields.size() - 1);
      ask(selection, each);
    }
  }

  private static Failure failure(IOException e) {
    String said = String.valueOf(e.getMessage());
    return new Failure(
        said.contains("storage is disabled")
            ? "This cluster keeps no accounting, so sacct knows no jobs. It needs slurmdbd. Without"
                + " that, `gpukeeper jobs` on a node has that node's jobs."
            : "sacct failed (%s). Try again when `sacct -X` works; it needs slurmdbd to be up."
                .formatted(said));
  }
}
