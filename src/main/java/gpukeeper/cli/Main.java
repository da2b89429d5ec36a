package gpukeeper.cli;

import gpukeeper.config.ConfigException;
import gpukeeper.nvml.ProcessExit;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code gpukeeper} command. */
@Command(
    name = "gpukeeper",
    mixinStandardHelpOptions = true,
    synopsisSubcommandLabel = "COMMAND",
    description = "Watches a node's NVIDIA GPUs, and keeps work off the bad ones.",
    footer = "%nTry it with no GPU: gpukeeper run --demo")
public final class Main {
  static final String VERSION =
      Objects.requireNonNullElse(Main.class.getPackage().getImplementationVersion(), "unknown");

  private Main() {}

  public static void main(String[] arguments) {
    PrintWriter out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
    PrintWriter err = new PrintWriter(System.err, true, StandardCharsets.UTF_8);
    int status = commandLine(arguments).setOut(out).setErr(err).execute(arguments);
    out.flush();
    err.flush();
    ProcessExit.now(status);
  }

  static List<Subcommand> commands() {
    return List.of(
        new RunCommand(),
        new StatusCommand(),
        new TopCommand(),
        new CheckCommand(),
        new ScanCommand(),
        new HistoryCommand(),
        new LocateCommand(),
        new QuarantineCommand(),
        new ReleaseCommand(),
        new ForgetCommand(),
        new DetachCommand(),
        new AttachCommand(),
        new JobsCommand(),
        new SetupCommand(),
        new EnforceCommand(),
        new DoctorCommand(),
        new DiscoveryCommand(),
        new CaptureCommand(),
        new RestoreFansCommand());
  }

  private static CommandLine commandLine(String[] arguments) {
    CommandLine line = new CommandLine(new Main());
    line.getCommandSpec().version("gpukeeper " + VERSION);
    // Each command costs reflection, in time for `check` and in memory for `run`.
    List<Subcommand> named =
        commands().stream()
            .filter(command -> arguments.length > 0 && command.name().equals(arguments[0]))
            .toList();
    (named.isEmpty() ? commands() : named)
        .forEach(command -> line.addSubcommand(command.commandLine()));
    return line.setExpandAtFiles(false)
        .setOverwrittenOptionsAllowed(true)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler(Main::misused)
        .setExecutionExceptionHandler((e, command, parsed) -> failed(e, command.getErr()));
  }

  private static int misused(ParameterException e, String[] arguments) {
    CommandLine command = e.getCommandLine();
    PrintWriter err = command.getErr();
    err.println("gpukeeper: " + e.getMessage());
    if (arguments.length == 0) {
      command.usage(err);
    } else {
      UnmatchedArgumentException.printSuggestions(e, err);
      err.println("See `" + command.getCommandSpec().qualifiedName() + " --help`.");
    }
    return Failure.USAGE;
  }

  private static int failed(Exception e, PrintWriter err) {
    if (e instanceof Failure || e instanceof ConfigException) {
      err.println("gpukeeper: " + e.getMessage());
      return e instanceof Failure failure ? failure.status : Failure.USAGE;
    }
    e.printStackTrace(err);
    return Failure.BUG;
  }
}
