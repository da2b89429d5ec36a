package gpukeeper.dist;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.function.Predicate;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** The manual page, from the commands' own help. picocli's generator would need Asciidoctor. */
final class ManPage {
  private ManPage() {}

  static String text(Release release, CommandLine root) throws IOException {
    List<CommandSpec> commands =
        root.getSubcommands().values().stream().map(CommandLine::getCommandSpec).toList();
    Predicate<OptionSpec> shared =
        option -> commands.stream().allMatch(each -> each.findOption(option.longestName()) != null);
    StringBuilder common = new StringBuilder();
    commands.get(0).options().stream().filter(shared).forEach(o -> common.append(item(o)));
    StringBuilder each = new StringBuilder();
    for (CommandSpec command : commands) {
      each.append(".SS ").append(roff(command.name()));
      command.positionalParameters().forEach(p -> each.append(' ').append(roff(p.paramLabel())));
      each.append('\n').append(paragraph(command.usageMessage().description()));
      command.positionalParameters().forEach(parameter -> each.append(item(parameter)));
      command.options().stream()
          .filter(option -> !option.hidden() && !shared.test(option))
          .forEach(option -> each.append(item(option)));
    }
    return Files.readString(release.project().resolve("src/dist/gpukeeper.1.in"))
        .replace("@VERSION@", release.version())
        .replace("@OPTIONS@\n", common)
        .replace("@COMMANDS@\n", each);
  }

  private static String item(ArgSpec argument) {
    String head = "\\fI" + roff(argument.paramLabel()) + "\\fR";
    if (argument instanceof OptionSpec option) {
      String names = "\\fB" + roff(String.join(", ", option.names())) + "\\fR";
      head = option.arity().min() == 0 ? names : names + " " + head;
    }
    return ".TP\n" + head + "\n" + paragraph(argument.description());
  }

  /** The empty glyph keeps a leading dot or quote from being a request. */
  private static String paragraph(String[] lines) {
    return "\\&" + roff(String.join(" ", lines).replaceAll("%n|\n", " ")) + "\n";
  }

  private static String roff(String text) {
    return text.replace("\\", "\\e").replace("-", "\\-").replace("`", "\\(ga");
  }
}
