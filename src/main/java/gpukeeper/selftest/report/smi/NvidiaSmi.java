package gpukeeper.selftest.report.smi;

import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs those of nvidia-smi's commands that show what gpukeeper reads. All of them only read. */
public final class NvidiaSmi {
  private static final List<String> IDENTITY =
      List.of("index", "driver_version", "name", "serial", "vbios_version", "pci.bus_id");

  /** The first row has no figures, since each is a mean between two samples. */
  private static final String MONITOR = "dmon -c 3 -s u --gpm-metrics 1,2,3,5,10,12";

  private static final Pattern PROCESS_NAME = Pattern.compile("(?m)^( +Name +: ).*$");

  private final Path program;
  private final Supplier<Duration> patience;
  private final Consumer<String> transcript;
  private final Set<String> failures = new LinkedHashSet<>();
  private final Set<String> hung = new LinkedHashSet<>();

  /** {@code transcript} gets each command and its output, without the names of processes. */
  public NvidiaSmi(Path program, Supplier<Duration> patience, Consumer<String> transcript) {
    this.program = program;
    this.patience = patience;
    this.transcript = transcript;
  }

  /** A command that fails costs only its own figures, and what it printed before still counts. */
  public SmiOutput read() throws IOException {
    // One field that this version does not know would fail the whole query.
    String help = run("--help-query-gpu", false);
    List<String> fields =
        Stream.concat(
                Stream.of("uuid"),
                Stream.concat(IDENTITY.stream(), Counterparts.keys())
                    .filter(key -> help.contains('"' + key + '"')))
            .distinct()
            .toList();
    SmiOutput output = new SmiOutput();
    output.readCsv(
        fields, run("--query-gpu=" + String.join(",", fields) + " --format=csv,noheader", true));
    output.readTree(run("-q", true));
    for (String command : List.of("-L", "nvlink -s", "nvlink -p", "nvlink -e", "nvlink -gt d")) {
      output.readList(command, run(command, true));
    }
    output.readMonitor(run(MONITOR, true));
    return output;
  }

  /** A sentence for each command that has failed. */
  public List<String> failures() {
    return List.copyOf(failures);
  }

  private String run(String arguments, boolean keep) throws IOException {
    String name = "nvidia-smi " + arguments.split("=| -c ", 2)[0];
    Duration limit = patience.get();
    if (hung.contains(name)) {
      return "";
    }
    if (limit.isZero()) {
      failures.add("`" + name + "` was left out for want of time.");
      return "";
    }
    List<String> command = new ArrayList<>(List.of(program.toString()));
    command.addAll(List.of(arguments.split(" ", -1)));
    Program.Result result = Program.run(command, limit, Map.of("LC_ALL", "C"));
    String output = PROCESS_NAME.matcher(result.output()).replaceAll("$1(left out)");
    if (result.timedOut()) {
      hung.add(name);
      failures.add("`" + name + "` did not end within " + Text.span(limit) + ".");
    } else if (result.exitCode() != 0) {
      String said = result.errors() + (output.lines().count() > 5 ? "" : output);
      failures.add(
          "`" + name + "` ended with status " + result.exitCode() + ". " + Text.oneLine(said, 200));
    }
    if (keep) {
      transcript.accept("$ nvidia-smi " + arguments + "\n" + output + result.errors());
    }
    return output;
  }
}
