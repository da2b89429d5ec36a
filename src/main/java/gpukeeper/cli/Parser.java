package gpukeeper.cli;

import gpukeeper.installation.Installation;
import gpukeeper.util.Failure;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The whole command line, with its help and its errors. */
@Command(
    name = "gpukeeper",
    mixinStandardHelpOptions = true,
    synopsisSubcommandLabel = "COMMAND",
    description = "Watches a node's NVIDIA GPUs, and keeps work off the bad ones.",
    footer = "%nTry it with no GPU: gpukeeper run --demo")
final class Parser {
  private Parser() {}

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
        new AcceptCommand(),
        new TestCommand(),
        new ResetCommand(),
        new SupportBundleCommand(),
        new DetachCommand(),
        new AttachCommand(),
        new JobsCommand(),
        new UsageCommand(),
        new FleetCommand(),
        new SetupCommand(),
        new EnforceCommand(),
        new DoctorCommand(),
        new DiscoveryCommand(),
        new CaptureCommand(),
        new RestoreFansCommand(),
        new RelayCommand(),
        new SlurmFencedGpusCommand(),
        new SlurmJobGpusCommand());
  }

  static CommandLine of(String[] arguments) {
    CommandLine line = new CommandLine(new Parser());
    line.getCommandSpec().version("gpukeeper " + Installation.VERSION);
    // Each command costs reflection.
    List<Subcommand> named =
        commands().stream()
            .filter(command -> arguments.length > 0 && command.name().equals(arguments[0]))
            .toList();
    (named.isEmpty() ? commands() : named)
        .forEach(command -> line.addSubcommand(command.commandLine()));
    return line.setExpandAtFiles(false)
        .setOverwrittenOptionsAllowed(true)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler(Parser::misused)
        .setExecutionExceptionHandler((e, command, parsed) -> Main.failed(e))
        .setOut(Main.OUT)
        .setErr(Main.ERR);
  }

  private static int misused(ParameterException e, String[] arguments) {
    CommandLine command = e.getCommandLine();
    Main.ERR.println("gpukeeper: " + e.getMessage());
    if (arguments.length == 0) {
      command.usage(Main.ERR);
    } else {
      UnmatchedArgumentException.printSuggestions(e, Main.ERR);
      Main.ERR.println("See `" + command.getCommandSpec().qualifiedName() + " --help`.");
    }
    return Failure.USAGE;
  }
}
