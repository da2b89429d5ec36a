package gpukeeper.selftest.report;

import gpukeeper.selftest.report.child.Protocol;
import gpukeeper.util.Json;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A process that may hang or crash in the driver. Nothing here waits for it without a limit. */
final class Child implements AutoCloseable {
  private static final String END = "";
  private static final Duration TIME_TO_LEAVE = Duration.ofSeconds(1);

  private final String name;
  private final Process process;
  private final BlockingQueue<String> marked = new LinkedBlockingQueue<>();
  private final Thread reader;
  private volatile String lastWords = "";
  private String lastCall = "";

  /** {@code log} gets each line of its output that is not part of the {@link Protocol}. */
  Child(String name, ProcessBuilder command, Consumer<String> log) throws IOException {
    this.name = name;
    this.process = command.redirectErrorStream(true).start();
    this.reader = Threads.start(name, () -> read(log));
  }

  private void read(Consumer<String> log) {
    try (BufferedReader lines = process.inputReader(StandardCharsets.UTF_8)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (Protocol.isMarked(line)) {
          marked.add(line);
        } else if (!line.isBlank()) {
          lastWords = Text.oneLine(line, 300);
          log.accept(name + ": " + Text.oneLine(line, 1000));
        }
      }
    } catch (IOException closed) {
      // The same as its end.
    }
    marked.add(END);
  }

  /** The child is ended if it fails, or shows no progress for as long as {@code patience}. */
  <T> T ask(String request, Class<T> reply, Duration patience, Deadline deadline)
      throws InterruptedException {
    lastCall = "";
    try {
      process.getOutputStream().write((request + "\n").getBytes(StandardCharsets.UTF_8));
      process.getOutputStream().flush();
    } catch (IOException gone) {
      // Its last lines say why.
    }
    try {
      while (true) {
        String line = next(patience, deadline);
        if (line.startsWith(Protocol.CALLING)) {
          lastCall = line.substring(Protocol.CALLING.length());
        } else if (line.startsWith(Protocol.REPLY)) {
          return Json.parse(line.substring(Protocol.REPLY.length()), reply);
        } else {
          lastCall = "";
          throw NotDone.failed(line.substring(Protocol.FAILURE.length()));
        }
      }
    } catch (IOException e) {
      kill();
      throw NotDone.failed("The " + name + " gave an answer that is " + e.getMessage() + ".");
    }
  }

  private String next(Duration patience, Deadline deadline) throws InterruptedException {
    String line = marked.poll(deadline.atMost(patience).toNanos(), TimeUnit.NANOSECONDS);
    String where = lastCall.isEmpty() ? "" : " in " + lastCall;
    if (line == null) {
      kill();
      throw NotDone.failed(
          deadline.passed()
              ? "The time ran out while the " + name + " was busy" + where + "."
              : "The " + name + " hung" + where + " for " + Text.span(patience) + ".");
    }
    if (line.equals(END)) {
      marked.add(END);
      String status = ended(TIME_TO_LEAVE) ? ", with status " + process.exitValue() : "";
      throw NotDone.failed("The " + name + " died" + where + status + ". See " + Output.LOG + ".");
    }
    return line;
  }

  /** The call in which the last request hung or crashed. Empty if none is known. */
  String lastCall() {
    return lastCall;
  }

  /** Waits for a program that ends by itself, and well. */
  void awaitSuccess(Deadline deadline) throws InterruptedException {
    if (!ended(deadline.left())) {
      kill();
      throw NotDone.failed("The " + name + " did not end in the time that was left.");
    }
    if (process.exitValue() != 0) {
      throw whyEnded();
    }
  }

  /** For a program that should go on. */
  void requireAlive() throws InterruptedException {
    if (!process.isAlive()) {
      throw whyEnded();
    }
  }

  private NotDone whyEnded() throws InterruptedException {
    reader.join(TIME_TO_LEAVE.toMillis());
    // A crashed JVM's report starts each line so, and its last line says nothing.
    String words = lastWords.startsWith("#") ? "It crashed. See " + Output.LOG + "." : lastWords;
    return NotDone.failed(
        "The " + name + " ended with status " + process.exitValue() + ". " + words);
  }

  boolean ended(Duration within) throws InterruptedException {
    return process.waitFor(within.toNanos(), TimeUnit.NANOSECONDS);
  }

  /** With its descendants. One that is stuck in the kernel ends only when its call returns. */
  void kill() {
    if (process.isAlive()) {
      List<ProcessHandle> tree = new ArrayList<>(List.of(process.toHandle()));
      process.descendants().forEach(tree::add);
      tree.forEach(ProcessHandle::destroyForcibly);
    }
  }

  /** Our own children end when their input does. */
  @Override
  public void close() {
    try {
      process.getOutputStream().close();
      ended(TIME_TO_LEAVE);
    } catch (IOException gone) {
      // So much the better.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    kill();
  }
}
