package gpukeeper.scheduler.slurm;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.health.verdict.Fence;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.installation.OneShotScan;
import gpukeeper.scheduler.Scheduler;
import gpukeeper.scheduler.slurm.fence.FenceConfig;
import gpukeeper.scheduler.slurm.fence.PermanentFence;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.util.Failure;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import picocli.CommandLine.Option;

/** What {@code setup slurm} prints. */
final class SlurmSetup implements Scheduler.Setup {
  @Option(
      names = "--exclude",
      paramLabel = "GPU",
      split = ",",
      description = "For Slurm: a card that is out for good, besides the quarantined ones.")
  List<String> excluded = new ArrayList<>();

  @Override
  public String text(Installation installation, Consumer<String> warn) {
    Map<String, String> environment = new HashMap<>();
    environment.put("JAVA_HOME", System.getProperty("java.home"));
    environment.put(Setting.STATE_DIR.variable(), installation.settings.stateFolder().toString());
    environment.put(Setting.RUN_DIR.variable(), installation.runFolder.path().toString());
    installation
        .settings
        .chosenFile()
        .ifPresent(
            file -> environment.put(Settings.FILE_VARIABLE, file.toAbsolutePath().toString()));
    return FenceConfig.of(
            Installation.home(), installation.settings.get(SlurmSettings.PARTITION), environment)
        + "\n"
        + JobHooksConfig.of(Installation.home(), installation.runFolder.path())
        + "\n"
        + permanentFence(installation, warn);
  }

  private String permanentFence(Installation installation, Consumer<String> warn) {
    LedgerClient ledger = new LedgerClient(installation, warn);
    Set<String> out = new HashSet<>();
    excluded.forEach(gpu -> out.add(ledger.find(gpu).id()));
    ledger.remembered().keySet().stream()
        .filter(card -> ledger.history(card).quarantine().isPresent())
        .forEach(out::add);
    if (out.isEmpty()) {
      return "# No card is quarantined. For one that is out for good, run this on its node with"
          + " --exclude GPU.\n";
    }
    Report report = OneShotScan.unlessDaemonRuns(installation, ledger.demo, false);
    try {
      NodeVerdicts verdicts = NodeVerdicts.of(report);
      out.addAll(
          report.gpus().stream().filter(gpu -> goesWith(gpu, out)).map(GpuReport::id).toList());
      String node = new Controller(new Actions(true, step -> {}), System.getenv()).nodeName();
      GresConf conf = GresConf.read(GresConf.find(System.getenv()), node);
      return PermanentFence.of(node, conf, verdicts.gpus(), out).text();
    } catch (EnforceException | IOException e) {
      String problem = "No permanent fence is printed. " + e.getMessage();
      if (!excluded.isEmpty()) {
        throw new Failure(problem);
      }
      warn.accept(problem);
      return "";
    }
  }

  private static boolean goesWith(GpuReport gpu, Set<String> out) {
    return gpu.findings().stream().anyMatch(finding -> finding.code().equals(Fence.WITH_PEER))
        && gpu.location().nvlinkPeers().stream().anyMatch(out::contains);
  }
}
