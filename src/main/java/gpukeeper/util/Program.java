package gpukeeper.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/**
 * Runs a program without a shell or input, and with a deadline. The calling thread polls the pipes,
 * because a thread blocked on one would stay for as long as any grandchild held its other end.
 */
public final class Program {
  /** The most bytes that are kept of the standard output. */
  public static final int OUTPUT_LIMIT = 4 << 20;

  /** The most bytes that are kept of the standard error. */
  public static final int ERRORS_LIMIT = 64 << 10;

  private static final String OUTPUT_CUT = "\n[the output was cut at 4 MiB]";
  private static final String ERRORS_CUT = "\n[the error output was cut at 64 KiB]";
  private static final long POLL_MILLIS = 5;

  /**
   * How a program ended.
   *
   * @param exitCode -1 after a timeout
   * @param errors the standard error, followed by a note for each stream that was cut
   */
  public record Result(int exitCode, String output, String errors, boolean timedOut) {
    public boolean outputCut() {
      return errors.endsWith(OUTPUT_CUT);
    }
  }

  /**
   * A result together with the standard output as the program wrote it.
   *
   * @param killed the processes that were sent SIGKILL, which need not have ended
   */
  @SuppressWarnings("ArrayRecordComponent") // It is read once, and never compared.
  public record RawResult(Result result, byte[] outputBytes, List<ProcessHandle> killed) {}

  private Program() {}

  public static Result run(List<String> command, Duration deadline) throws IOException {
    return run(command, deadline, Map.of());
  }

  /** Adds {@code environment} to that of this process. */
  public static Result run(List<String> command, Duration deadline, Map<String, String> environment)
      throws IOException {
    return runRaw(command, deadline, environment).result();
  }

  /**
   * At the deadline it kills the program and its descendants, and does not wait for them.
   *
   * @throws IOException if the program cannot start, or this thread is interrupted
   */
  public static RawResult runRaw(
      List<String> command, Duration deadline, Map<String, String> environment) throws IOException {
    return runRaw(command, deadline, environment, OUTPUT_LIMIT, pid -> {});
  }

  /** Keeps so many bytes of the standard output, and tells {@code started} the pid. */
  public static RawResult runRaw(
      List<String> command,
      Duration deadline,
      Map<String, String> environment,
      int outputLimit,
      LongConsumer started)
      throws IOException {
    if (command.isEmpty()) {
      throw new IOException("Cannot run an empty command. Name a program.");
    }
    ProcessBuilder builder = new ProcessBuilder(command).redirectInput(new File("/dev/null"));
    builder.environment().putAll(environment);
    return runRaw(builder, deadline, outputLimit, started);
  }

  /** For a program that needs a folder to work in, or a file as its input. */
  public static RawResult runRaw(
      ProcessBuilder builder, Duration deadline, int outputLimit, LongConsumer started)
      throws IOException {
    Process process = builder.start();
    started.accept(process.pid());
    InputStream output = process.getInputStream();
    InputStream errors = process.getErrorStream();
    // When a program ends, the JDK takes these locks and copies the pipes to memory without limit,
    // which a grandchild that goes on writing would fill. Closed pipes are left alone.
    synchronized (output) {
      synchronized (errors) {
        try (output;
            errors) {
          return await(
              process, deadline, new Pipe(output, outputLimit), new Pipe(errors, ERRORS_LIMIT));
        } catch (InterruptedException e) {
          Thread.currentThread().interrupt();
          throw new InterruptedIOException("Interrupted while running " + builder.command().get(0));
        }
      }
    }
  }

  private static RawResult await(Process process, Duration deadline, Pipe output, Pipe errors)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    boolean ended = false;
    List<ProcessHandle> killed = List.of();
    try {
      int bytes = 0;
      do {
        ended = process.waitFor(bytes > 0 ? 0 : POLL_MILLIS, TimeUnit.MILLISECONDS);
        bytes = output.drain() + errors.drain();
      } while (!ended && Duration.ofNanos(System.nanoTime() - start).compareTo(deadline) < 0);
    } finally {
      if (!ended) {
        killed = killTree(process.toHandle());
      }
    }
    byte[] raw = output.kept.toByteArray();
    String notes = (errors.cut ? ERRORS_CUT : "") + (output.cut ? OUTPUT_CUT : "");
    Result result =
        new Result(
            ended ? process.exitValue() : -1,
            new String(raw, UTF_8),
            errors.kept.toString(UTF_8) + notes,
            !ended);
    return new RawResult(result, raw, killed);
  }

  private static List<ProcessHandle> killTree(ProcessHandle root) {
    // Listed first: the children of a dead process are no longer its descendants.
    List<ProcessHandle> tree = new ArrayList<>(List.of(root));
    root.descendants().forEach(tree::add);
    tree.forEach(ProcessHandle::destroyForcibly);
    return tree;
  }

  /** Finds an executable file in the absolute folders of {@code PATH}. */
  public static Optional<Path> onPath(String name) {
    return onPath(name, Objects.requireNonNullElse(System.getenv("PATH"), "/usr/bin:/bin"));
  }

  static Optional<Path> onPath(String name, String searchPath) {
    try {
      return Arrays.stream(searchPath.split(":", -1))
          .filter(folder -> folder.startsWith("/"))
          .map(folder -> Path.of(folder).resolve(name))
          .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
          .findFirst();
    } catch (InvalidPathException e) {
      return Optional.empty();
    }
  }

  /** Keeps the start of a stream and discards the rest, so that the writer never stalls. */
  private static final class Pipe {
    private final InputStream stream;
    private final int limit;
    private final ByteArrayOutputStream kept = new ByteArrayOutputStream();
    private boolean cut;

    Pipe(InputStream stream, int limit) {
      this.stream = stream;
      this.limit = limit;
    }

    int drain() throws IOException {
      byte[] bytes = stream.readNBytes(stream.available());
      int room = limit - kept.size();
      kept.write(bytes, 0, Math.min(bytes.length, room));
      cut |= bytes.length > room;
      return bytes.length;
    }
  }
}
