package gpukeeper.scheduler.htcondor;

import gpukeeper.enforce.Actions;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** This machine's configuration, as a daemon of that subsystem would read it now. */
public record ConfigFiles(Actions actions, String subsystem) {
  public static final String MALFORMED =
      "Mend HTCondor's configuration: a daemon that reads a malformed one exits.";

  private static final Duration DEADLINE = Duration.ofSeconds(10);
  private static final int LONGEST_STRING = 400;

  /** Empty if it is not defined. */
  public String value(String knob) {
    List<String> command = List.of(Startd.CONFIG_VAL, "-subsystem", subsystem, knob);
    Program.Result result = actions.ask(command, DEADLINE);
    return (result.output() + result.errors()).startsWith("Not defined")
        ? ""
        : Actions.outputOf(command, result, MALFORMED).strip();
  }

  /** The folder whose files are read last. */
  public Optional<Path> lastFolder() {
    return ClassAd.items(value("LOCAL_CONFIG_DIR")).stream()
        .filter(folder -> folder.startsWith("/"))
        .reduce((earlier, later) -> later)
        .map(Path::of);
  }

  /** Any text, as it can stand between quotes both in the configuration and in an ad. */
  public static String plain(String text) {
    return Text.oneLine(text, LONGEST_STRING).replace('"', '\'').replaceAll("[$\\\\]", "?");
  }
}
