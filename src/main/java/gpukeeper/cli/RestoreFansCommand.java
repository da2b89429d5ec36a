package gpukeeper.cli;

import gpukeeper.config.Setting;
import gpukeeper.enforce.driver.FanPulse;
import gpukeeper.gpu.DriverException;
import gpukeeper.installation.Installation;
import gpukeeper.source.nvml.Fans;
import gpukeeper.util.Failure;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = FanPulse.RESTORE_COMMAND,
    hidden = true,
    description = "Internal: put the fans back after a pulse was killed.")
public final class RestoreFansCommand extends Subcommand {

  @Parameters(index = "0")
  String uuid = "";

  @Parameters(index = "1..*")
  List<Integer> settings = new ArrayList<>();

  RestoreFansCommand() {
    super(List.of(Setting.NVML_LIBRARY));
  }

  @Override
  boolean survivesMistakes() {
    return true;
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    try {
      new Fans(installation.nvml(), uuid).set(settings);
      return 0;
    } catch (DriverException e) {
      throw new Failure(String.valueOf(e.getMessage()));
    }
  }
}
