package gpukeeper.host;

import gpukeeper.gpu.SiteCheck;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Runs one of the site's checks, never twice at once. */
public final class CheckRunner {
  /** As much as Nagios reads. */
  private static final int OUTPUT_BYTES = 4096;

  private static final int LONGEST_LINE = 200;

  private final SiteCheck check;
  private List<ProcessHandle> killed = List.of();
  private long session;

  public CheckRunner(SiteCheck check) {
    this.check = check;
  }

  /** Blocks until the deadline at most. */
  public SiteCheck.Result run() {
    long start = System.nanoTime();
    SiteCheck.Status status = SiteCheck.Status.UNKNOWN;
    String output;
    try {
      Program.Result ended = execute();
      int exit = ended.exitCode();
      output =
          firstLine(ended.output())
              .or(() -> firstLine(ended.errors()))
              .orElse("it printed nothing");
      if (ended.timedOut()) {
        output = "it was killed at its deadline of " + Text.span(check.deadline());
      } else if (exit < SiteCheck.Status.values().length) {
        status = SiteCheck.Status.values()[exit];
      } else {
        output = "exit code " + exit + ": " + output;
      }
    } catch (IOException e) {
      output = Text.oneLine(String.valueOf(e.getMessage()), LONGEST_LINE);
    }
    return new SiteCheck.Result(
        check.name(), status, output, Duration.ofNanos(System.nanoTime() - start).toMillis() / 1e3);
  }

  /** A check of a hung file system would otherwise leave one more process each time. */
  private Program.Result execute() throws IOException {
    Optional<ProcessHandle> stuck = ProcessTable.survivor(killed);
    if (stuck.isPresent()) {
      throw new IOException(
          "its process "
              + stuck.get().pid()
              + " cannot be killed, and no other starts until it ends");
    }
    // A session of its own shows what it has left behind, whoever has adopted that since.
    List<String> command = Stream.concat(Stream.of("setsid"), check.command().stream()).toList();
    Program.RawResult run =
        Program.runRaw(command, check.deadline(), Map.of(), OUTPUT_BYTES, pid -> session = pid);
    killed = new ArrayList<>(run.killed());
    for (ProcessTable.Entry left :
        new ProcessTable(Path.of("/")).search(it -> it.session() == session)) {
      ProcessHandle.of(left.pid()).filter(ProcessHandle::destroyForcibly).ifPresent(killed::add);
    }
    return run.result();
  }

  /** What follows a bar is performance data. */
  private static Optional<String> firstLine(String text) {
    return text.lines()
        .map(line -> Text.oneLine(line.split("\\|", -1)[0], LONGEST_LINE))
        .filter(line -> !line.isEmpty())
        .findFirst();
  }
}
