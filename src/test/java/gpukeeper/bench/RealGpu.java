package gpukeeper.bench;

import gpukeeper.testing.Daemon;
import gpukeeper.testing.Folders;
import gpukeeper.testing.Scrape;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** Times this node's NVML calls, and a job with and without the daemon. It only reads the GPUs. */
public final class RealGpu {
  private static final int TURNS = 5;

  /** The slow tier has come round by then. */
  private static final long SETTLE_MILLIS = 6000;

  private RealGpu() {}

  /** The job's folder, then flags of {@code run}, {@code --}, and the job. */
  public static void main(String[] arguments) throws Exception {
    List<String> words = List.of(arguments);
    int dashes = words.indexOf("--");
    if (dashes < 0 || dashes == words.size() - 1) {
      System.err.println("Name a job that uses the GPUs: --real-gpu [FLAG...] -- JOB ARG...");
      System.exit(64);
    }
    ProcessBuilder job =
        new ProcessBuilder(words.subList(dashes + 1, words.size()))
            .directory(new File(words.get(0)))
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    Path work = Files.createTempDirectory("gpukeeper-bench");
    try (Daemon daemon = Daemon.in(work)) {
      List.of("--nvml-library", "--sys-root").forEach(daemon::withoutFlag);
      measure(daemon.args(words.subList(1, dashes).toArray(String[]::new)), job);
    } catch (IOException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    } finally {
      Folders.delete(work);
    }
  }

  private static void measure(Daemon daemon, ProcessBuilder job) throws Exception {
    double[] alone = new double[TURNS];
    double[] watched = new double[TURNS];
    Scrape last = null;
    run(job);
    // By turns, so that a card that warms up weighs on both alike.
    for (int turn = 0; turn < TURNS; turn++) {
      if (daemon.start().metrics().series("gpukeeper_samples_total").isEmpty()) {
        throw new IOException("The daemon finds no GPU. It wrote:\n" + daemon.log());
      }
      Thread.sleep(SETTLE_MILLIS);
      watched[turn] = Timing.once(() -> run(job));
      last = daemon.metrics();
      daemon.terminate();
      Thread.sleep(SETTLE_MILLIS);
      alone[turn] = Timing.once(() -> run(job));
    }
    printCalls(last);
    System.out.printf(
        Locale.ROOT,
        "%nThe job without the daemon: %s%nWith it: %s%nThe medians differ by %+.2f %%.%n",
        spread(alone),
        spread(watched),
        100 * (Timing.median(watched) / Timing.median(alone) - 1));
  }

  private static void run(ProcessBuilder job) throws IOException, InterruptedException {
    int status = job.start().waitFor();
    if (status != 0) {
      throw new IOException("The job exited with " + status + ", so its time means nothing.");
    }
  }

  private static void printCalls(Scrape metrics) {
    System.out.println("| Call | Calls | Mean, µs |\n|---|---|---|");
    for (Scrape.Series calls : metrics.series("gpukeeper_nvml_calls_total")) {
      String name = calls.labels().get("call");
      double seconds =
          metrics.value("gpukeeper_nvml_call_seconds_total", "call", name).orElseThrow();
      System.out.printf(
          Locale.ROOT,
          "| %s | %.0f | %.1f |%n",
          name,
          calls.value(),
          1e6 * seconds / calls.value());
    }
  }

  private static String spread(double[] seconds) {
    return String.format(
        Locale.ROOT,
        "median %.3f s, from %.3f to %.3f s in %d runs",
        Timing.median(seconds),
        Arrays.stream(seconds).min().orElseThrow(),
        Arrays.stream(seconds).max().orElseThrow(),
        seconds.length);
  }
}
