package gpukeeper.selftest.exercise;

import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.selftest.exercise.Exercise.Findings;
import gpukeeper.selftest.exercise.Exercise.Order;
import gpukeeper.util.ChildJvm;
import gpukeeper.util.ChildJvm.End;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the built-in test in a child process with a deadline. This process never loads CUDA. */
public final class BuiltInTest {
  /** For one lap, which takes a sound card a second or so. */
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  /** Without persistence mode, the driver may first have to wake every card. */
  private static final Duration TO_PREPARE = Duration.ofMinutes(2);

  /** A child that is stuck in the kernel outlives its kill, and is then left behind. */
  private static final Duration TO_EXIT = Duration.ofSeconds(10);

  private static final Duration PROGRESS_PERIOD = Duration.ofMillis(200);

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

  private final Request request;
  private final Consumer<Progress> progress;
  private final BooleanSupplier stop;
  private final Duration patience;
  private final Map<String, String> variables;
  private final long start = System.nanoTime();
  private long nextProgress = start;
  private @Nullable Part shown;

  /** The child also gets the {@code variables}. */
  BuiltInTest(
      Request request,
      Consumer<Progress> progress,
      BooleanSupplier stop,
      Duration patience,
      Map<String, String> variables) {
    this.request = request;
    this.progress = progress;
    this.stop = stop;
    this.patience = patience;
    this.variables = variables;
  }

  /** Kills the child as soon as {@code stop} holds; the test then counts as not run. */
  public static Report run(Request request, Consumer<Progress> progress, BooleanSupplier stop) {
    return new BuiltInTest(request, progress, stop, PATIENCE, Map.of()).run();
  }

  Report run() {
    String peer = request.peer();
    double seconds = request.length().toMillis() / 1e3;
    seconds /= peer == null ? 1 : 1 + Part.PEER_COPIES.share;
    Findings card = findings(child(new Order(request.uuid(), null, seconds)));
    Findings last = card;
    List<String> notes = new ArrayList<>(card.notes());
    Map<String, Double> speeds = new TreeMap<>(card.speeds());
    if (peer != null && card.outcome() == Outcome.PASSED) {
      // In a child of its own, so that a broken peer cannot keep CUDA from starting for the card.
      ChildJvm.Outcome ended = child(new Order(request.uuid(), peer, seconds));
      Findings link = findings(ended);
      speeds.putAll(link.speeds());
      boolean cutShort = ended.end() == End.STOPPED || ended.end() == End.FAILED;
      if (link.outcome() == Outcome.NOT_RUN && !cutShort) {
        notes.add("The copies to " + peer + " were left out. " + link.problem());
      } else {
        last = link;
      }
    }
    return new Report(
        new TestResult(last.outcome(), true, elapsed(), card.memoryBytes(), speeds),
        Stream.ofNullable(last.problem()).toList(),
        notes);
  }

  private ChildJvm.Outcome child(Order order) {
    ChildJvm.Watch watch =
        new ChildJvm.Watch(
            all -> isolate(all, order), step -> show(Part.valueOf(step)), stop, TO_EXIT);
    show(Part.PREPARING);
    return ChildJvm.run(Exercise.TASK, order, TO_PREPARE, patience, watch);
  }

  /** The caller's variables could hide the card, forbid compiling, or change the speeds. */
  private void isolate(Map<String, String> environment, Order order) {
    environment.putAll(variables);
    environment.keySet().removeIf(name -> name.startsWith("CUDA_"));
    environment.put(
        "CUDA_VISIBLE_DEVICES", order.uuid() + (order.peer() == null ? "" : "," + order.peer()));
    environment.put("CUDA_CACHE_DISABLE", "1");
    // No MPS server is found there. One would share the card, and spread a fault to its clients.
    environment.put("CUDA_MPS_PIPE_DIRECTORY", "/nonexistent");
  }

  private void show(Part part) {
    if (part != shown || System.nanoTime() - nextProgress >= 0) {
      shown = part;
      nextProgress = System.nanoTime() + PROGRESS_PERIOD.toNanos();
      double done = elapsed() * 1e3 / Math.max(1, request.length().toMillis());
      progress.accept(new Progress(part.words, Math.min(done, 0.99)));
    }
  }

  private double elapsed() {
    return (System.nanoTime() - start) / 1e9;
  }

  private Findings findings(ChildJvm.Outcome ended) {
    Optional<Findings> answer = ended.answer(Findings.class);
    if (answer.isPresent()) {
      return answer.get();
    }
    Part part = ended.step() == null ? Part.PREPARING : Part.valueOf(ended.step());
    boolean broke = ended.end() == End.HUNG || ended.end() == End.CRASHED;
    String how = ended.end() == End.HUNG ? "hung" : "crashed";
    if (broke && part != Part.PREPARING) {
      return without(Outcome.FAILED, "The test " + how + " on the card (" + part.words + ").");
    }
    if (broke) {
      return without(
          Outcome.NOT_RUN,
          "CUDA " + how + " before any work reached the card. Look for NVRM in the kernel log.");
    }
    return without(
        Outcome.NOT_RUN,
        ended.end() == End.STOPPED
            ? "The test was stopped before its end."
            : "The test's process did not finish (%s). If it was killed, look for the OOM killer in the kernel log."
                .formatted(ended.text()));
  }

  private static Findings without(Outcome outcome, String problem) {
    return new Findings(outcome, problem, List.of(), null, Map.of());
  }
}
