package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Answer;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Asks HTCondor's programs. One that fails or hangs is an answer too. */
final class Condor {
  static final String CONFIG_VAL = "condor_config_val";
  static final String STATUS = "condor_status";

  private static final Duration DEADLINE = Duration.ofSeconds(15);
  private static final String KNOBS =
      "STARTD_CRON_|GPUKEEPER_|_HOOK_|UPDATE_INTERVAL|MACHINE_RESOURCE_|STARTER_NESTED_SCRATCH"
          + "|STARTD_ADDRESS_FILE";

  private Condor() {}

  static Answer configurationFiles() {
    return ask(CONFIG_VAL, "-subsystem", "STARTD", "-dump", "-expand", KNOBS);
  }

  static Answer configurationAt(String address) {
    return ask(CONFIG_VAL, "-address", address, "-startd", "-dump", "-expand", KNOBS);
  }

  static Answer ask(String... command) {
    return ask(List.of(command), DEADLINE);
  }

  static Answer ask(List<String> command, Duration deadline) {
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
