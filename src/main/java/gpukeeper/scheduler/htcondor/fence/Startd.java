package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** This node's startd. It is asked directly, so that a fence needs no collector. */
final class Startd {
  /** A startd answers only when it has found its GPUs. */
  private static final Duration START_UP = Duration.ofSeconds(20);

  private static final String SILENT =
      "See the StartLog, and that ALLOW_READ lets this node's root ask its own startd.";

  private final Actions actions;
  private final Path addressFile;

  Startd(Actions actions, CondorConfig config) {
    this.actions = actions;
    this.addressFile = Path.of(config.value("STARTD_ADDRESS_FILE"));
  }

  /** Empty if no startd runs. Fails if one runs and does not answer. */
  Optional<Slots> slots() {
    long deadline = System.nanoTime() + START_UP.toNanos();
    // The address file outlives a crash, and a tool would go on trying that address.
    while (runs()) {
      try {
        return Optional.of(ask(address()));
      } catch (EnforceException notYet) {
        if (System.nanoTime() - deadline > 0) {
          throw notYet;
        }
        Threads.pause(Duration.ofMillis(500));
      }
    }
    return Optional.empty();
  }

  void reconfigure() {
    actions.change(
        List.of("condor_reconfig", "-daemon", "startd"),
        CondorConfig.DEADLINE,
        "Run enforce as root, and see that ALLOW_ADMINISTRATOR lets this node's root in.");
  }

  private Slots ask(String address) {
    String pid = output(CondorConfig.PROGRAM, "-address", address, "-startd", "PID").strip();
    if (!pid.matches("\\d{1,10}")) {
      throw new EnforceException("The startd does not tell its process id. " + SILENT);
    }
    return new Slots(
        Long.parseLong(pid),
        output(
            "condor_status", "-direct", address, "-long", "-constraint", "isString(AssignedGPUs)"));
  }

  private String output(String... words) {
    List<String> command = List.of(words);
    return Actions.outputOf(command, actions.ask(command, CondorConfig.DEADLINE), SILENT);
  }

  private String address() {
    try {
      return new String(SafeFiles.read(addressFile), StandardCharsets.UTF_8)
          .lines()
          .findFirst()
          .filter(line -> line.matches("<[!-~]+>"))
          .orElseThrow(() -> new IOException(addressFile + " holds no address"));
    } catch (IOException e) {
      throw new EnforceException(
          "A startd runs, but its address cannot be read ("
              + SafeFiles.explain(e)
              + "). Check that CONDOR_CONFIG is the startd's, and STARTD_ADDRESS_FILE in it.");
    }
  }

  /** After an upgrade the kernel calls the program {@code condor_startd (deleted)}. */
  private static boolean runs() {
    return ProcessHandle.allProcesses()
        .flatMap(process -> process.info().command().stream())
        .anyMatch(program -> program.matches("(.*/)?condor_startd( \\(deleted\\))?"));
  }
}
