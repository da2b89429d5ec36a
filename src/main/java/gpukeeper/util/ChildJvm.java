package gpukeeper.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.Writer;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a task in a second gpukeeper, so that native code can crash or hang without harm. The
 * request goes to its standard input, and it tells its steps and its answer on its standard output.
 */
public final class ChildJvm {
  /** The launcher's first argument. The task's name follows. */
  public static final String FLAG = "--child";

  private static final String STEP = "gpukeeper-step ";
  private static final String ANSWER = "gpukeeper-answer ";

  /** 128 plus SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. The OOM killer's SIGKILL is none. */
  private static final Set<Integer> CRASHES = Set.of(132, 134, 135, 136, 139);

  /** How a child ended. */
  public enum End {
    ANSWERED,
    CRASHED,
    HUNG,
    STOPPED,
    FAILED
  }

  /**
   * What became of a task.
   *
   * @param step the last that it began
   * @param text the answer's JSON, or else what went wrong
   */
  public record Outcome(End end, @Nullable String step, String text) {
    public <T> Optional<T> answer(Class<T> type) {
      try {
        return end == End.ANSWERED ? Optional.of(Json.parse(text, type)) : Optional.empty();
      } catch (IOException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  /**
   * How a long task is followed.
   *
   * @param environment changes the child's variables
   * @param stop is asked ten times a second, and kills the child
   * @param toExit how long to wait for the child to let go of what it holds
   */
  public record Watch(
      Consumer<Map<String, String>> environment,
      Consumer<String> steps,
      BooleanSupplier stop,
      Duration toExit) {
    private static final Watch NONE = new Watch(all -> {}, step -> {}, () -> false, Duration.ZERO);
  }

  private ChildJvm() {}

  /**
   * It never waits for the child's exit, which a call that is stuck in the kernel would hold up.
   */
  public static Outcome run(String task, Object request, Duration toFirstStep, Duration perStep) {
    return run(task, request, toFirstStep, perStep, Watch.NONE);
  }

  public static Outcome run(
      String task, Object request, Duration toFirstStep, Duration perStep, Watch watch) {
    String launcher = System.getProperty("gpukeeper.home", ".") + "/bin/gpukeeper";
    ProcessBuilder builder = new ProcessBuilder(launcher, FLAG, task).redirectErrorStream(true);
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    watch.environment().accept(builder.environment());
    Process child;
    try {
      child = builder.start();
    } catch (IOException e) {
      return new Outcome(End.FAILED, null, SafeFiles.explain(e));
    }
    BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();
    Threads.start("child", () -> converse(child, request, lines));
    try {
      Outcome outcome = await(child, lines, toFirstStep, perStep, watch);
      child.toHandle().destroyForcibly();
      child.waitFor(watch.toExit().toMillis(), TimeUnit.MILLISECONDS);
      return outcome;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return new Outcome(End.FAILED, null, "it was interrupted");
    } finally {
      child.toHandle().destroyForcibly();
    }
  }

  private static void converse(
      Process child, Object request, BlockingQueue<Optional<String>> lines) {
    try (Writer input = child.outputWriter(UTF_8);
        BufferedReader output = child.inputReader(UTF_8)) {
      try {
        Json.send(request, input);
      } catch (IOException endedEarly) {
        // Its output says why.
      }
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        lines.add(Optional.of(line));
      }
    } catch (IOException closed) {
      // Its exit status says why.
    }
    lines.add(Optional.empty());
  }

  private static Outcome await(
      Process child,
      BlockingQueue<Optional<String>> lines,
      Duration toFirstStep,
      Duration perStep,
      Watch watch)
      throws InterruptedException {
    String step = null;
    String said = "";
    long left = toFirstStep.toNanos();
    while (true) {
      if (watch.stop().getAsBoolean()) {
        return new Outcome(End.STOPPED, step, "it was stopped");
      }
      long before = System.nanoTime();
      Optional<String> next = lines.poll(100, TimeUnit.MILLISECONDS);
      // Time in which we stood still ourselves, as after Ctrl-Z, is not the child's.
      left -= Math.min(System.nanoTime() - before, TimeUnit.SECONDS.toNanos(1));
      if (next == null && left > 0) {
        continue;
      }
      if (next == null || (next.isEmpty() && !child.waitFor(10, TimeUnit.SECONDS))) {
        return new Outcome(End.HUNG, step, "it did not end");
      }
      if (next.isEmpty()) {
        int status = child.exitValue();
        return CRASHES.contains(status)
            ? new Outcome(End.CRASHED, step, "it crashed")
            : new Outcome(End.FAILED, step, "it ended with status " + status + said);
      }
      String line = next.get();
      if (line.startsWith(ANSWER)) {
        return new Outcome(End.ANSWERED, step, line.substring(ANSWER.length()));
      } else if (line.startsWith(STEP)) {
        step = line.substring(STEP.length());
        left = perStep.toNanos();
        watch.steps().accept(step);
      } else if (!line.isBlank() && said.length() < 300) {
        said += ": " + Text.oneLine(line, 300);
      }
    }
  }

  /** For the child. {@code orphaned} is run when the parent has gone. */
  public static <T> T request(Class<T> type, Runnable orphaned) {
    T request = Json.receive(new InputStreamReader(System.in, UTF_8), type);
    Threads.start(
        "parent",
        () -> {
          try {
            System.in.transferTo(OutputStream.nullOutputStream());
          } catch (IOException closed) {
            // As good as its end.
          }
          orphaned.run();
        });
    return request;
  }

  public static void step(String name) {
    say(STEP + name);
  }

  public static void answer(Object value) {
    say(ANSWER + Json.compact(value));
  }

  /** Native code may have left a line unfinished. */
  private static void say(String line) {
    System.out.writeBytes(("\n" + line + "\n").getBytes(UTF_8));
    System.out.flush();
  }
}
