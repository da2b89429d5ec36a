package gpukeeper.cli;

import gpukeeper.config.Setting;
import gpukeeper.gpu.DriverException;
import gpukeeper.nvml.Fans;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = RestoreFansCommand.NAME,
    hidden = true,
    description = "Internal: put the fans back after a pulse was killed.")
final class RestoreFansCommand extends Subcommand {
  static final String NAME = "restore-fans";

  @Parameters(index = "0")
  String uuid = "";

  @Parameters(index = "1..*")
  List<Integer> settings = new ArrayList<>();

  RestoreFansCommand() {
    super(List.of(Setting.NVML_LIBRARY));
  }

  @Override
  int run(Site site, PrintWriter out) {
    try {
      new Fans(site.nvml(), uuid).set(settings);
      return 0;
    } catch (DriverException e) {
      throw new Failure(String.valueOf(e.getMessage()));
    }
  }
}
