package gpukeeper.scheduler.slurm.fleet;

import java.time.Instant;
import java.util.List;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One of our reservations. It holds no node and is only a note: one that only operators can write,
 * that has its own end, outlasts the controller, and is read without loading any job or node.
 */
record Reservation(String name, Instant end, String comment) {
  static final String PREFIX = "gpukeeper-";

  private static final String COUNT = "gpu_nodes=";
  private static final Pattern ROW =
      Pattern.compile(
          "(?md)^ReservationName=("
              + PREFIX
              + "[\\w.-]+) StartTime=\\S+ EndTime=(\\d{1,12}) .*?(?: Comment=(.*))?$");

  /** From {@code scontrol --oneliner show reservation}, with times in seconds. */
  static List<Reservation> parse(String text) {
    return ROW.matcher(text)
        .results()
        .map(
            row ->
                new Reservation(
                    row.group(1),
                    Instant.ofEpochSecond(Long.parseLong(row.group(2))),
                    row.group(3) == null ? "" : row.group(3)))
        .toList();
  }

  static String counting(int gpuNodes) {
    return COUNT + gpuNodes;
  }

  /** As its node counted them when it last wrote it. */
  OptionalInt gpuNodes() {
    Matcher count = Pattern.compile(COUNT + "(\\d{1,9})").matcher(comment);
    return count.matches() ? OptionalInt.of(Integer.parseInt(count.group(1))) : OptionalInt.empty();
  }
}
