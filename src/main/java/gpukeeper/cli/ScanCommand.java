package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.config.Setting;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Reading;
import gpukeeper.host.SavedKernelLog;
import gpukeeper.installation.Installation;
import gpukeeper.installation.OneShotScan;
import gpukeeper.util.Failure;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Table;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "scan",
    description = "Judge the node from one look, with no daemon. Exits as check does.")
final class ScanCommand extends Subcommand {
  @Option(names = "--json", description = "Print JSON, as /api/v1/gpus gives it.")
  boolean json;

  ScanCommand() {
    super(List.of(Setting.DEMO, Setting.NVML_LIBRARY, Setting.KERNEL_LOG, Setting.SYS_ROOT));
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    Path log =
        installation.settings.given(Setting.KERNEL_LOG).filter(ScanCommand::isACopy).orElse(null);
    Report node =
        OneShotScan.of(
                installation, installation.demoWanted(), true, log == null ? null : read(log))
            .report();
    StatusView.print(node, json, out);
    if (!json) {
      node.gpus().stream()
          .filter(ScanCommand::isSlowedDown)
          .forEach(
              gpu ->
                  Table.printLine(
                      out,
                      "",
                      "Note: "
                          + gpu.title()
                          + " is slowed down by heat or power right now. That is a fault if it"
                          + " lasts, which only the daemon can tell."));
    }
    return StatusView.exitStatus(node.health());
  }

  /** A device or a named pipe has no end, and is followed as the daemon follows it. */
  private static boolean isACopy(Path log) {
    if (log.startsWith("/dev/stdin") || log.startsWith("/dev/fd")) {
      return true;
    }
    return Files.exists(log)
        ? Files.isRegularFile(log) || Files.isDirectory(log)
        : !log.endsWith("dev/kmsg");
  }

  private static List<KernelEvent> read(Path log) {
    try {
      return SavedKernelLog.read(log);
    } catch (IOException e) {
      throw new Failure(
          Failure.USAGE,
          "Cannot read the kernel log "
              + log
              + ": "
              + SafeFiles.explain(e)
              + ". Give the output of dmesg or `journalctl -k`, a syslog file or a copy of"
              + " /dev/kmsg, unpacked and in UTF-8.");
    }
  }

  private static boolean isSlowedDown(GpuReport gpu) {
    return Stream.of(
            Reading.HARDWARE_THERMAL,
            Reading.SOFTWARE_THERMAL,
            Reading.POWER_BRAKE,
            Reading.HARDWARE_SLOWDOWN)
        .anyMatch(reason -> gpu.reading(reason) == 1);
  }
}
