package gpukeeper.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import gpukeeper.installation.Installation;
import gpukeeper.scheduler.htcondor.discovery.Sharing;
import gpukeeper.util.Failure;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "discovery",
    showEndOfOptionsDelimiterInUsageHelp = true,
    description = "Run condor_gpu_discovery, and print its output with each GPU several times.")
final class DiscoveryCommand extends Subcommand {
  private static final int MOST_COPIES = 256;

  @Option(
      names = "--copies",
      required = true,
      paramLabel = "N",
      description = "How many jobs may share a GPU.")
  int copies;

  @Option(
      names = "--order",
      paramLabel = "breadth|depth",
      description = "A, B, A, B (the default) or A, A, B, B.")
  Sharing.Order order = Sharing.Order.BREADTH;

  @Option(names = "--divide-memory", description = "Advertise an Nth of each GPU's memory.")
  boolean divideMemory;

  @Option(
      names = "--deadline",
      paramLabel = "TIME",
      description = "After this, the program is killed. Default: 30s")
  String deadline = "30s";

  @Parameters(arity = "1..*", paramLabel = "PROGRAM", description = "With its arguments.")
  List<String> program = List.of();

  /** It needs no setting, so it reads none: a mistake there must not cost the startd its GPUs. */
  @Override
  public Integer call() {
    return share();
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    return share();
  }

  private int share() {
    if (copies < 1 || copies > MOST_COPIES) {
      throw new Failure(Failure.USAGE, "--copies takes a number from 1 to " + MOST_COPIES + ".");
    }
    Program.RawResult raw = runProgram();
    String shared;
    try {
      // In this charset every byte is one character, and comes out as it went in.
      shared =
          new Sharing(copies, order, divideMemory)
              .rewrite(new String(raw.outputBytes(), ISO_8859_1));
    } catch (Sharing.Refusal e) {
      throw failed(String.valueOf(e.getMessage()));
    }
    Main.ERR.print(raw.result().errors());
    System.out.writeBytes(shared.getBytes(ISO_8859_1));
    if (System.out.checkError()) {
      throw new Failure("Cannot write the output. Check what reads it.");
    }
    return 0;
  }

  private Program.RawResult runProgram() {
    Program.RawResult raw;
    try {
      raw = Program.runRaw(program, durationFlag("--deadline", deadline, "100ms", "1h"), Map.of());
    } catch (IOException e) {
      throw failed("it cannot be started (" + e.getMessage() + "). Check its path.");
    }
    Program.Result result = raw.result();
    if (result.timedOut()) {
      throw failed(
          "it did not end within " + deadline + ". See `gpukeeper scan`, or raise --deadline.");
    }
    if (result.exitCode() != 0 || result.outputCut()) {
      String said = Text.oneLine(result.errors() + " " + result.output(), 400);
      throw failed(
          (result.outputCut() ? "it printed too much" : "it exited " + result.exitCode())
              + (said.isEmpty() ? "" : " (" + said + ")")
              + ". Run it by hand to see why.");
    }
    return raw;
  }

  private Failure failed(String why) {
    return new Failure("No GPU is advertised, because of " + program.get(0) + ": " + why);
  }
}
