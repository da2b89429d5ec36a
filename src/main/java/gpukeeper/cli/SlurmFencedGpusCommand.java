package gpukeeper.cli;

import gpukeeper.api.Report;
import gpukeeper.daemon.Schedulers;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.installation.Installation;
import gpukeeper.installation.OneShotScan;
import gpukeeper.scheduler.slurm.Slurm;
import gpukeeper.scheduler.slurm.fence.Guard;
import gpukeeper.scheduler.slurm.fence.SlurmFence;
import java.io.PrintWriter;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "slurm-fenced-gpus",
    hidden = true,
    description = "Internal: tell Slurm's prolog and epilog which GPUs no job may get.")
final class SlurmFencedGpusCommand extends Subcommand {
  @Option(names = "--evicted", description = "Only those whose jobs are to be requeued.")
  boolean evicted;

  @Override
  boolean survivesMistakes() {
    return true;
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    SlurmFence.Setup setup = Slurm.fenceSetup(installation);
    if (Guard.isOn(setup, installation.now().boot())
        || installation.settings.needed(Schedulers.ENFORCED).filter("slurm"::equals).isPresent()) {
      Report report = OneShotScan.unlessDaemonRuns(installation, false, false);
      out.println(
          "nvml".equals(report.source())
              ? Guard.gpus(setup, NodeVerdicts.of(report), evicted)
              : "");
    }
    return 0;
  }
}
