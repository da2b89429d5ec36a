package gpukeeper.bench;

import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.StoredJobs;
import gpukeeper.testing.Folders;
import gpukeeper.testing.Launcher;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Times the built commands on the records of a busy node. See {@code src/test/bench/jobs}. */
public final class YearOfJobs {
  private static final int JOBS_A_DAY = 1000;

  /** A fault in the sample ledger. */
  private static final JobFault FAULT =
      new JobFault(
          "GPU-aa00c4c0-f44c-3cb7-8ad6-8df40e8f8877",
          "xid-79",
          Instant.parse("2026-12-25T09:54:46.413Z"),
          JobFault.Health.FAILED);

  private YearOfJobs() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    int days = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 400;
    int hitOneIn = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 1000;
    Path dir = Files.createTempDirectory(Path.of("target").toAbsolutePath(), "year-of-jobs");
    try {
      Path state = Files.createDirectory(dir.resolve("state"));
      Files.copy(
          Path.of("src/test/resources/formats/state-1/ledger.jsonl"),
          state.resolve("ledger.jsonl"));
      fill(state, days * JOBS_A_DAY, hitOneIn);
      System.out.printf("%d jobs take %.1f MB%n", days * JOBS_A_DAY, bytesIn(state) / 1e6);
      String oldest = String.valueOf(StoredJobs.FIRST_ID);
      time(dir, 9, "jobs");
      time(dir, 9, "jobs", oldest);
      time(dir, 9, "history");
      time(dir, 9, "history", "--json");
      time(dir, 1, "jobs", "--all");
      time(dir, 1, "jobs", "--all", "--json");
    } finally {
      Folders.delete(dir);
    }
  }

  private static void fill(Path state, int jobs, int hitOneIn) throws IOException {
    for (int first = 0; first < jobs; first += 200) {
      List<JobUsage> batch =
          IntStream.range(first, first + 200)
              .mapToObj(
                  job ->
                      StoredJobs.ofBusyNode(job, job % hitOneIn == 0 ? List.of(FAULT) : List.of()))
              .toList();
      StoredJobs.append(state, batch);
      StoredJobs.tidy(state);
    }
  }

  private static long bytesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.filter(Files::isRegularFile).mapToLong(file -> file.toFile().length()).sum();
    }
  }

  private static void time(Path dir, int runs, String... words)
      throws IOException, InterruptedException {
    List<String> line = new ArrayList<>(List.of(Launcher.SCRIPT.toString()));
    line.addAll(List.of(words));
    line.addAll(List.of("--state-dir", dir + "/state", "--run-dir", dir + "/run"));
    List<Double> seconds = new ArrayList<>();
    long printed = 0;
    double cpuBefore = cpuOfChildren();
    for (int run = 0; run < runs; run++) {
      long start = System.nanoTime();
      Process process =
          new ProcessBuilder(line).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      printed = process.getInputStream().transferTo(OutputStream.nullOutputStream());
      if (process.waitFor() != 0) {
        throw new IOException(line + " failed");
      }
      seconds.add((System.nanoTime() - start) / 1e9);
    }
    seconds.sort(null);
    System.out.printf(
        "%-20s %6.2f s, median of %d; %.2f s of CPU, mean; prints %d bytes%n",
        String.join(" ", words),
        seconds.get(runs / 2),
        runs,
        (cpuOfChildren() - cpuBefore) / runs,
        printed);
  }

  /** Fields 16 and 17, in ticks of 10 ms. */
  private static double cpuOfChildren() throws IOException {
    String[] fields = Files.readString(Path.of("/proc/self/stat")).split(" ", -1);
    return (Long.parseLong(fields[15]) + Long.parseLong(fields[16])) / 100.0;
  }
}
