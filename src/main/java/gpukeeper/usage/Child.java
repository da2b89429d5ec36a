package gpukeeper.usage;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.Program;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;

/** A program whose output is too long to hold, and that may take as long as its user waits. */
final class Child implements AutoCloseable {
  private final Process process;
  private final Thread listener;
  private volatile String errors = "";

  Child(List<String> command, Map<String, String> environment) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().putAll(environment);
    process = builder.start();
    listener = Threads.start("errors of " + command.get(0), this::listen);
  }

  private void listen() {
    try (InputStream stream = process.getErrorStream()) {
      errors = Text.oneLine(new String(stream.readNBytes(Program.ERRORS_LIMIT), UTF_8), 500);
      stream.transferTo(OutputStream.nullOutputStream());
    } catch (IOException closed) {
      // It was ended early.
    }
  }

  OutputStream input() {
    return process.getOutputStream();
  }

  BufferedReader output() {
    return process.inputReader(UTF_8);
  }

  /** Waits for its end, and returns its standard error. Unless it exits with 0, that is thrown. */
  String finish() throws IOException {
    try {
      int status = process.waitFor();
      listener.join(5000);
      if (status != 0) {
        throw new IOException(errors.isEmpty() ? "exit status " + status : errors);
      }
      return errors;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted");
    }
  }

  @Override
  public void close() {
    process.destroy();
  }
}
