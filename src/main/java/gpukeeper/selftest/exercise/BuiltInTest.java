package gpukeeper.selftest.exercise;

import gpukeeper.health.TestResult;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs the built-in test in a child process with a deadline. This process never loads CUDA. */
public final class BuiltInTest {
  /**
   * What to test.
   *
   * @param uuid of a card, or of one MIG instance
   * @param peer the UUID of a free NVLink peer
   */
  public record Request(String uuid, @Nullable String peer, Duration length) {}

  /** The part that is running, in a word or two, and how much of the whole is done, from 0 to 1. */
  public record Progress(String part, double done) {}

  /**
   * How it went. No speed is judged here.
   *
   * @param problems why it failed or could not be run, in one sentence each
   * @param notes what was left out, and why
   */
  public record Report(TestResult result, List<String> problems, List<String> notes) {}

  private BuiltInTest() {}

  /** Kills the child as soon as {@code stop} holds; the test then counts as not run. */
  public static Report run(Request request, Consumer<Progress> progress, BooleanSupplier stop) {
    return new Report(
        new TestResult(TestResult.Outcome.NOT_RUN, true, 0, null, Map.of()),
        List.of("Not built yet."),
        List.of());
  }
}
