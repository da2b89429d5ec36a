package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one of HTCondor's programs printed, or why it gave no answer. */
record Answer(String text, @Nullable String problem) {
  static final Duration DEADLINE = Duration.ofSeconds(15);

  static Answer to(String... command) {
    return to(List.of(command), DEADLINE);
  }

  static Answer to(List<String> command, Duration deadline) {
    String program = command.get(0);
    try {
      Program.Result result = Program.run(command, deadline);
      if (result.timedOut()) {
        return new Answer("", program + " gave no answer in " + Text.span(deadline));
      }
      String words = result.errors().isBlank() ? result.output() : result.errors();
      return result.exitCode() == 0
          ? new Answer(result.output(), null)
          : new Answer("", program + " says: " + Text.oneLine(words.strip(), 300));
    } catch (IOException e) {
      return new Answer("", program + " cannot be run: " + e.getMessage());
    }
  }
}
