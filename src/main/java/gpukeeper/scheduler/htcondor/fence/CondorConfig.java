package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.util.Program;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** HTCondor's configuration files as a startd would read them now. Each look parses them all. */
final class CondorConfig {
  static final String PROGRAM = "condor_config_val";
  static final Duration DEADLINE = Duration.ofSeconds(10);

  private static final String MALFORMED =
      "Mend HTCondor's configuration: a startd that reads a malformed one exits.";
  private static final Pattern OVERRIDE =
      Pattern.compile(
          "(?im)^((?:STARTD\\.)?SLOT_TYPE_\\d+_START|STARTD\\.(?:START|"
              + FenceFile.OFFLINE
              + ")) *=");

  private final Actions actions;

  CondorConfig(Actions actions) {
    this.actions = actions;
  }

  /** Empty if it is not defined. */
  String value(String knob) {
    List<String> command = List.of(PROGRAM, "-subsystem", "STARTD", knob);
    Program.Result result = actions.ask(command, DEADLINE);
    return (result.output() + result.errors()).startsWith("Not defined")
        ? ""
        : Actions.outputOf(command, result, MALFORMED).strip();
  }

  /** The folder whose files are read last. */
  Path lastFolder() {
    return Arrays.stream(value("LOCAL_CONFIG_DIR").split("[\\s,]+", -1))
        .filter(folder -> folder.startsWith("/"))
        .reduce((earlier, later) -> later)
        .map(Path::of)
        .orElseThrow(
            () ->
                new EnforceException(
                    "HTCondor has no LOCAL_CONFIG_DIR for the fence's file. Set one, or set"
                        + " enforce.htcondor-file and load that file with `include ifexist`."));
  }

  /** The knobs that the startd prefers to those which the fence extends. */
  List<String> overrides() {
    List<String> command = List.of(PROGRAM, "-dump", "START");
    return OVERRIDE
        .matcher(Actions.outputOf(command, actions.ask(command, DEADLINE), MALFORMED))
        .results()
        .map(found -> found.group(1).toUpperCase(Locale.ROOT))
        .distinct()
        .sorted()
        .toList();
  }

  /** Fails unless HTCondor's own parser takes the file. */
  void check(Path draft) {
    List<String> command = List.of(PROGRAM, "-subsystem", "STARTD", FenceFile.START);
    Actions.outputOf(
        command,
        actions.ask(command, DEADLINE, Map.of("CONDOR_CONFIG", draft.toString())),
        "This HTCondor does not take the fence's file, so it was not installed. Please report"
            + " this, with the output of condor_version.");
  }
}
