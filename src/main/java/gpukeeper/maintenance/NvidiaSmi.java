package gpukeeper.maintenance;

import gpukeeper.util.Program;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Resets cards with {@code nvidia-smi}, since NVML has no public call for it.
 *
 * @param beforeEach is run before each command
 */
record NvidiaSmi(Path program, Duration deadline, Runnable beforeEach, Consumer<String> note) {
  /** {@code cutShort} if it was killed, and may have left the cards half reset. */
  record Failed(String why, boolean cutShort) {}

  Optional<Failed> reset(List<String> cards) {
    String all = String.join(",", cards);
    Program.Result first = run("-r", "-i", all);
    Program.Result result = first;
    if (result.exitCode() > 0) {
      // Persistence mode is a client too, which nvidia-smi cannot always turn off by itself.
      List<String> persistent = cards.stream().filter(this::isPersistent).toList();
      if (!persistent.isEmpty()) {
        persistent.forEach(card -> run("-pm", "0", "-i", card));
        try {
          result = run("-r", "-i", all);
        } finally {
          persistent.forEach(this::persist);
        }
      }
    }
    return result.exitCode() == 0
        ? Optional.empty()
        : Optional.of(new Failed(complaint(result), wasKilled(first) || wasKilled(result)));
  }

  /** 128 plus a signal. nvidia-smi's own "other error" is 255. */
  private static boolean wasKilled(Program.Result result) {
    return result.timedOut() || (result.exitCode() > 128 && result.exitCode() < 255);
  }

  private boolean isPersistent(String card) {
    return run("--query-gpu=persistence_mode", "--format=csv,noheader", "-i", card)
        .output()
        .strip()
        .equals("Enabled");
  }

  private void persist(String card) {
    Program.Result result = run("-pm", "1", "-i", card);
    if (result.exitCode() != 0) {
      note.accept("Persistence mode is still off on " + card + ". " + complaint(result));
    }
  }

  private String complaint(Program.Result result) {
    String said =
        Text.oneLine((result.output() + " " + result.errors()).replaceAll("\\s+", " "), 400);
    return "nvidia-smi "
        + (result.timedOut()
            ? "did not end within " + Text.span(deadline)
            : "exited " + result.exitCode())
        + (said.isEmpty() ? "." : ": " + said);
  }

  private Program.Result run(String... arguments) {
    List<String> words = new ArrayList<>();
    // Ctrl-C goes to the whole process group, and must not leave a card half reset.
    Program.onPath("setsid").ifPresent(setsid -> words.add(setsid.toString()));
    words.add(program.toString());
    words.addAll(List.of(arguments));
    beforeEach.run();
    try {
      return Program.run(words, deadline);
    } catch (IOException e) {
      return new Program.Result(127, "", SafeFiles.explain(e), false);
    }
  }
}
