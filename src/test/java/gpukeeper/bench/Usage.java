package gpukeeper.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A process's processor time so far, in nanoseconds.
 *
 * @param coarse of all threads, also those that have ended, to two hundredths of a second
 */
record Usage(long at, long coarse, Map<Task, Long> byTask) {
  private static final long TICK = 10_000_000;

  record Task(String id, String name) {}

  static Usage of(long pid) throws IOException {
    Path process = Path.of("/proc/" + pid);
    Map<Task, Long> byTask = new HashMap<>();
    try (Stream<Path> tasks = Files.list(process.resolve("task"))) {
      for (Path task : tasks.toList()) {
        try {
          String name = Files.readString(task.resolve("comm")).strip().replaceAll("-\\d*$", "");
          long nanos = Long.parseLong(Files.readString(task.resolve("schedstat")).split(" ", 2)[0]);
          byTask.put(new Task(task.getFileName().toString(), name), nanos);
        } catch (IOException endedMeanwhile) {
          // The coarse figure has it.
        }
      }
    }
    String[] stat =
        Files.readString(process.resolve("stat")).replaceAll(".*\\) ", "").split(" ", -1);
    long ticks = Long.parseLong(stat[11]) + Long.parseLong(stat[12]);
    return new Usage(System.nanoTime(), ticks * TICK, byTask);
  }

  static double residentMegabytes(long pid) throws IOException {
    String status = Files.readString(Path.of("/proc/" + pid + "/status"));
    return Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1")) * 1024 / 1e6;
  }

  double secondsSince(Usage before) {
    return (at - before.at) / 1e9;
  }

  /** Of one core. */
  double percentSince(Usage before) {
    double living = percentByThreadSince(before).values().stream().reduce(0.0, Double::sum);
    return Math.max(living, 100.0 * (coarse - before.coarse - 2 * TICK) / (at - before.at));
  }

  Map<String, Double> percentByThreadSince(Usage before) {
    Map<String, Double> byName = new TreeMap<>();
    byTask.forEach(
        (task, nanos) ->
            byName.merge(
                task.name(),
                100.0 * (nanos - before.byTask.getOrDefault(task, 0L)) / (at - before.at),
                Double::sum));
    return byName;
  }
}
