package gpukeeper.selftest.report;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line. */
@Command(
    name = "gpukeeper-hardware-report",
    sortOptions = false,
    usageHelpWidth = 100,
    showEndOfOptionsDelimiterInUsageHelp = true,
    description =
        "Tries gpukeeper on this node's GPUs, and writes a report and a capture. It changes no"
            + " setting, and ends within eight minutes.")
final class Options {
  @Option(
      names = {"-o", "--output"},
      paramLabel = "DIR",
      description = "The folder for the results. Default: gpukeeper-report")
  Path output = Path.of("gpukeeper-report");

  @Option(names = "--quick", description = "Try every phase for a moment. The times mean little.")
  boolean quick;

  @Option(names = "--gpu", paramLabel = "N", description = "Put the load on the GPU of this index.")
  @Nullable Integer gpu;

  @Option(
      names = "--assume-free",
      description = "Load that GPU although it seems to be in use, as by your own desktop.")
  boolean assumeFree;

  @Option(names = "--no-load", description = "Run nothing on any GPU.")
  boolean noLoad;

  @Option(
      names = "--nvml-library",
      paramLabel = "PATH",
      description = "The NVML library to load, if not the one that nvidia-smi uses.")
  @Nullable Path library;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  boolean help;

  @Parameters(
      paramLabel = "JOB",
      description =
          "Your own GPU job in place of the built-in load. It is run many times and may be killed,"
              + " and should take 5 to 30 s.")
  List<String> job = new ArrayList<>();

  Lengths lengths() {
    return quick ? Lengths.QUICK : Lengths.FULL;
  }

  Optional<String> contradiction() {
    if (assumeFree && gpu == null) {
      return Optional.of("--assume-free needs --gpu, to say which card is free.");
    }
    if ((noLoad ? 1 : 0) + (job.isEmpty() ? 0 : 1) + (gpu == null ? 0 : 1) > 1) {
      return Optional.of("Choose one of --no-load, --gpu and a job.");
    }
    return Optional.empty();
  }
}
