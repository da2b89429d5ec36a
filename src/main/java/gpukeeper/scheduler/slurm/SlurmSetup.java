package gpukeeper.scheduler.slurm;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.enforce.heal.HealRecord;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.installation.OneShotScan;
import gpukeeper.scheduler.slurm.fence.FenceConfig;
import gpukeeper.scheduler.slurm.fence.FencePolicy;
import gpukeeper.scheduler.slurm.fence.PermanentFence;
import gpukeeper.scheduler.slurm.fence.SlurmFence;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.util.Failure;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Slurm's side of this installation: the settings of the fence, and what {@code setup} prints. */
public final class SlurmSetup {
  private SlurmSetup() {}

  public static SlurmFence.Setup of(Installation installation) {
    Settings settings = installation.settings;
    return new SlurmFence.Setup(
        new FencePolicy(
            settings.get(SlurmSettings.FENCE) == SlurmSettings.Fence.DRAIN,
            settings.get(SlurmSettings.PARTITION),
            settings.given(SlurmSettings.ACCOUNT).orElse(null),
            settings.given(SlurmSettings.QOS).orElse(null),
            settings.get(SlurmSettings.PATIENCE),
            new HealPolicy(
                settings.get(SlurmSettings.HEAL),
                settings.get(SlurmSettings.REBOOTS_PER_DAY),
                settings.given(SlurmSettings.POWER_CYCLE_COMMAND).orElse(List.of()),
                settings.policy().rules())),
        installation.recordsFolder(installation.inDemo()).resolve(HealRecord.FILE),
        settings.get(Setting.SYS_ROOT),
        System.getenv());
  }

  /**
   * @param excluded as the operator named them
   */
  public static String text(
      Installation installation,
      @Nullable String configFlag,
      List<String> excluded,
      Consumer<String> warn) {
    Map<String, String> environment = new HashMap<>();
    environment.put("JAVA_HOME", System.getProperty("java.home"));
    environment.put(Setting.STATE_DIR.variable(), installation.settings.stateFolder().toString());
    environment.put(Setting.RUN_DIR.variable(), installation.runFolder.path().toString());
    String config = configFlag != null ? configFlag : System.getenv("GPUKEEPER_CONFIG");
    if (config != null && !config.isEmpty()) {
      environment.put("GPUKEEPER_CONFIG", Path.of(config).toAbsolutePath().toString());
    }
    return FenceConfig.of(
            Installation.home(), installation.settings.get(SlurmSettings.PARTITION), environment)
        + "\n"
        + JobHooksConfig.of(Installation.home(), installation.runFolder.path())
        + "\n"
        + permanentFence(installation, excluded, warn);
  }

  private static String permanentFence(
      Installation installation, List<String> excluded, Consumer<String> warn) {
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
    Report report =
        ledger
            .daemon
            .await(Report::ready, Duration.ofSeconds(10))
            .orElseGet(() -> Report.of(OneShotScan.at(installation.nodeSetup(ledger.demo, false))));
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
    return gpu.findings().stream().anyMatch(finding -> finding.code().equals("fenced-with-peer"))
        && gpu.location().nvlinkPeers().stream().anyMatch(out::contains);
  }
}
