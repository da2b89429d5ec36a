package gpukeeper.cli;

import picocli.CommandLine;

/** Opens the commands to the packaging, which writes the manual page and the completion. */
public final class CommandTree {
  private CommandTree() {}

  /** Every command that {@code --help} lists. */
  public static CommandLine visible() {
    CommandLine line = new CommandLine(Parser.class);
    Parser.commands().stream()
        .map(Subcommand::commandLine)
        .filter(command -> !command.getCommandSpec().usageMessage().hidden())
        .forEach(line::addSubcommand);
    return line;
  }
}
