package gpukeeper.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionTimeoutException;

/** What the rigs need of the machine that runs the tests: programs, files and waiting. */
final class Host {
  static final Path RIGS = Path.of("src/test/rigs").toAbsolutePath();

  /** Long, because many rigs share few cores. Only a failing test waits this long. */
  static final Duration PATIENCE = Duration.ofMinutes(2);

  private static final Duration BUILD_TIME = Duration.ofMinutes(30);

  private Host() {}

  /** Runs one of the scripts that fill the cache, and returns the folder that it prints. */
  static Path cached(String script, String... arguments) {
    List<String> command = new ArrayList<>(List.of(RIGS.resolve(script).toString()));
    command.addAll(List.of(arguments));
    return Path.of(run(new ProcessBuilder(command), "", BUILD_TIME).text());
  }

  /** Uses files, not pipes, which a daemon that the command leaves behind would hold open. */
  static Outcome run(ProcessBuilder builder, String input, Duration limit) {
    return unchecked(
        () -> {
          Path folder = Files.createTempDirectory("gpukeeper-command");
          Path in = folder.resolve("in");
          Path out = folder.resolve("out");
          Path err = folder.resolve("err");
          try {
            Files.writeString(in, input);
            builder.redirectInput(in.toFile());
            builder.redirectOutput(out.toFile());
            builder.redirectError(err.toFile());
            Process process = builder.start();
            if (!process.waitFor(limit.toMillis(), TimeUnit.MILLISECONDS)) {
              process.descendants().forEach(ProcessHandle::destroyForcibly);
              process.destroyForcibly();
              throw new AssertionError(
                  builder.command() + " still ran after " + limit + ":\n" + read(out) + read(err));
            }
            return new Outcome(builder.command(), process.exitValue(), read(out), read(err));
          } finally {
            for (Path path : List.of(in, out, err, folder)) {
              Files.deleteIfExists(path);
            }
          }
        });
  }

  /** A file's text, or nothing if there is no such file yet. */
  static String read(Path file) {
    return unchecked(() -> Files.exists(file) ? new String(Files.readAllBytes(file), UTF_8) : "");
  }

  /** Waits for a condition, and fails with the evidence if it never holds. */
  static void await(
      String what, Duration limit, Callable<Boolean> done, Supplier<String> evidence) {
    try {
      Awaitility.await()
          .dontCatchUncaughtExceptions() // they may belong to another test
          .pollInSameThread()
          .pollDelay(Duration.ZERO)
          .pollInterval(Duration.ofMillis(200))
          .atMost(limit)
          .until(done);
    } catch (ConditionTimeoutException e) {
      throw new AssertionError("Waited " + limit + " for " + what + ".\n" + evidence.get(), e);
    }
  }

  interface Action<T> {
    T run() throws IOException, InterruptedException;
  }

  static <T> T unchecked(Action<T> action) {
    try {
      return action.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("The test was interrupted", e);
    }
  }

  /** Closes the process's input, and returns whether it then ended. */
  static boolean endsWithItsInput(Process process) {
    return unchecked(
        () -> {
          process.getOutputStream().close();
          return process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        });
  }
}
