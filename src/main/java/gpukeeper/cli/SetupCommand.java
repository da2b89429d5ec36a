package gpukeeper.cli;

import gpukeeper.daemon.Schedulers;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.Scheduler;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.PositionalParamSpec;

@Command(
    name = "setup",
    description = "Print a scheduler's configuration for this installation and these folders.")
final class SetupCommand extends Subcommand {
  private final Map<String, Scheduler.Setup> setups = new LinkedHashMap<>();

  @Override
  CommandLine commandLine() {
    CommandLine line = super.commandLine();
    Schedulers.ALL.forEach(
        scheduler -> scheduler.setup().ifPresent(setup -> setups.put(scheduler.name(), setup)));
    setups.forEach(line::addMixin);
    line.getCommandSpec()
        .addPositional(
            PositionalParamSpec.builder()
                .paramLabel("SCHEDULER")
                .required(true)
                .arity("1")
                .index("0")
                .type(String.class)
                .description(names())
                .build());
    return line;
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    String name = spec.positionalParameters().get(0).getValue();
    Scheduler.Setup setup = setups.get(name);
    if (setup == null) {
      throw new Failure(
          Failure.USAGE, "There is no set-up for '" + name + "'. Name " + names() + ".");
    }
    out.print(setup.text(installation, this::warn));
    return 0;
  }

  private String names() {
    return Text.either(List.copyOf(setups.keySet()));
  }
}
