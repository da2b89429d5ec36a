package gpukeeper.cli;

import gpukeeper.config.Setting;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.htcondor.StartdConfig;
import gpukeeper.scheduler.slurm.SlurmSetup;
import gpukeeper.util.Failure;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "setup",
    description = "Print a scheduler's configuration for this installation and these folders.")
final class SetupCommand extends Subcommand {
  @Parameters(paramLabel = "SCHEDULER", description = "htcondor or slurm")
  String scheduler = "";

  @Option(
      names = "--start-clause",
      description = "Turn jobs away while a power supply or fan has failed.")
  boolean startClause;

  @Option(
      names = "--update-ad",
      paramLabel = "auto|on|off",
      description =
          "Write each job's last figures to its .update.ad, which HTCondor does not promise to"
              + " allow. Default: auto, which is on for 23.9 and 25.14.")
  StartdConfig.UpdateAd updateAd = StartdConfig.UpdateAd.AUTO;

  @Option(
      names = "--exclude",
      paramLabel = "GPU",
      split = ",",
      description = "For Slurm: a card that is out for good, besides the quarantined ones.")
  List<String> excluded = new ArrayList<>();

  SetupCommand() {
    super(List.of());
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    if (scheduler.equals("slurm")) {
      out.print(SlurmSetup.text(installation, config, excluded, this::warn));
      return 0;
    }
    if (!scheduler.equals("htcondor")) {
      throw new Failure(
          Failure.USAGE, "There is no set-up for '" + scheduler + "'. Name htcondor or slurm.");
    }
    out.print(
        StartdConfig.of(
            Installation.home(),
            installation.runFolder,
            installation.settings.get(Setting.INTERVAL),
            startClause,
            updateAd));
    return 0;
  }
}
