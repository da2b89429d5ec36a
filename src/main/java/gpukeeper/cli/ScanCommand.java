package gpukeeper.cli;

import gpukeeper.config.Setting;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Card;
import gpukeeper.node.GpuReport;
import gpukeeper.node.Report;
import java.io.PrintWriter;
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
  int run(Site site, PrintWriter out) {
    Report node = Report.of(Look.at(site.nodeSetup(site.demoWanted(), true)));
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
                          + Card.title(gpu.id(), gpu.index())
                          + " is slowed down by heat or power right now. That is a fault if it"
                          + " lasts, which only the daemon can tell."));
    }
    return StatusView.exitStatus(node.health());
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
