package gpukeeper.maintenance;

import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.host.Session;
import gpukeeper.selftest.exercise.BuiltInTest;
import gpukeeper.util.Program;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Runs {@code test.command}. */
record SiteTest(List<String> command, Duration grace) {
  /** A shell's "cannot run" and "not found", then SIGHUP, SIGINT, SIGKILL and SIGTERM. */
  private static final Set<Integer> NOT_THE_CARDS_DOING = Set.of(126, 127, 129, 130, 137, 143);

  private static final int LAST_WORDS = 250;
  private static final Duration STEP = Duration.ofMillis(50);

  BuiltInTest.Report run(String uuid, int index, Duration length, BooleanSupplier stop) {
    List<String> words =
        command.stream()
            .map(word -> word.replace("{uuid}", uuid))
            .map(word -> word.replace("{index}", String.valueOf(index)))
            .map(word -> word.replace("{seconds}", String.valueOf(length.toSeconds())))
            .toList();
    CompletableFuture<BuiltInTest.Report> report = new CompletableFuture<>();
    Thread runner =
        Threads.start("test-command", () -> report.complete(run(words, uuid, length.plus(grace))));
    try {
      while (runner.isAlive() && !stop.getAsBoolean()) {
        Threads.pause(STEP);
      }
    } finally {
      runner.interrupt();
      Threads.await(() -> !runner.isAlive(), STEP, Duration.ofSeconds(10));
    }
    return report.getNow(report(Outcome.NOT_RUN, "test.command could not be run."));
  }

  private static BuiltInTest.Report run(List<String> words, String uuid, Duration deadline) {
    String name = Text.oneLine(words.get(0), 100);
    Program.Result result;
    try {
      result = Session.runTied(words, deadline, Map.of("CUDA_VISIBLE_DEVICES", uuid));
    } catch (IOException e) {
      return report(Outcome.NOT_RUN, SafeFiles.explain(e) + ". Check test.command.");
    }
    if (result.exitCode() == 0) {
      return report(Outcome.PASSED);
    }
    String end =
        result.timedOut()
            ? " did not end within " + Text.span(deadline)
            : " exited " + result.exitCode();
    return report(
        NOT_THE_CARDS_DOING.contains(result.exitCode()) ? Outcome.NOT_RUN : Outcome.FAILED,
        name + end + lastWords(result));
  }

  /** A test gives its verdict last. */
  private static String lastWords(Program.Result result) {
    String all = (result.output() + " " + result.errors()).replaceAll("\\s+", " ").strip();
    String last = Text.oneLine(all.substring(Math.max(0, all.length() - LAST_WORDS)), LAST_WORDS);
    return last.isEmpty() ? "." : " (" + last + ").";
  }

  private static BuiltInTest.Report report(Outcome outcome, String... problems) {
    return new BuiltInTest.Report(
        new TestResult(outcome, false, 0, null, Map.of()), List.of(problems), List.of());
  }
}
