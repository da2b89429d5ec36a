package gpukeeper.cli;

import gpukeeper.daemon.Schedulers;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.enforce.Enforcer;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.heal.Healer;
import gpukeeper.installation.Installation;
import gpukeeper.installation.OneShotScan;
import gpukeeper.maintenance.Busy;
import gpukeeper.maintenance.JobFence;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.Hooks;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** The passes of {@code enforce} around an operator's test or reset. They start no other work. */
final class SchedulerPass implements JobFence {
  private final Installation installation;
  private final Actions actions = new Actions(false, step -> {});
  private final String name;

  /** Slurm's HealthCheckProgram enforces whatever the setting says. */
  SchedulerPass(Installation installation) {
    this.installation = installation;
    String set = installation.settings.get(Schedulers.ENFORCED);
    name =
        Schedulers.named(set).isEmpty()
                && Hooks.readOrNone(GresConf.find(System.getenv())).ourHealthCheck()
            ? "slurm"
            : set;
    if (inDaemonsPod()) {
      throw new Busy(
          "This pod cannot keep other pods off the card. Run this in the node's gpukeeper-enforce"
              + " pod, which needs the chart's enforce.enabled and enforce.driverAccess.");
    }
    if (inPodWithoutDriver()) {
      throw new Busy("This pod cannot reach the driver. Set the chart's enforce.driverAccess.");
    }
  }

  private boolean hasScheduler() {
    return Schedulers.named(name).isPresent();
  }

  /** The chart sets NODE_NAME in both of its pods, and gives only enforce's a token. */
  private boolean inDaemonsPod() {
    return System.getenv().keySet().containsAll(List.of("KUBERNETES_SERVICE_HOST", "NODE_NAME"))
        && (!hasScheduler() || (name.equals("kubernetes") && !Cluster.hasCredentials()));
  }

  /** The chart keeps NVIDIA's runtime out of enforce's pod, and mounts that folder instead. */
  private boolean inPodWithoutDriver() {
    return name.equals("kubernetes")
        && "void".equals(System.getenv("NVIDIA_VISIBLE_DEVICES"))
        && !Files.isDirectory(Path.of("/usr/local/nvidia"));
  }

  @Override
  public Set<String> busy() {
    if (!hasScheduler()) {
      return Set.of();
    }
    // Another user's pass would take another lock than root's, and race with it.
    if (!"root".equals(System.getProperty("user.name"))
        && installation.settings.given(EnforceSettings.LOCK_FILE).isEmpty()) {
      throw new Busy("Only root can keep " + name + "'s jobs off the card. Run this as root.");
    }
    try {
      NodeVerdicts verdicts =
          NodeVerdicts.of(OneShotScan.unlessDaemonRuns(installation, false, true));
      Standing standing = healer().fence().look(verdicts, actions);
      if (standing.rebooting()) {
        throw new Busy("The node is about to be rebooted.");
      }
      return standing.busy();
    } catch (EnforceException e) {
      throw new Busy("It is not known which cards have jobs. " + e.getMessage());
    }
  }

  @Override
  public void enforce() {
    if (!hasScheduler()) {
      return;
    }
    try {
      Enforcer enforcer = new Enforcer(installation, actions);
      enforcer.run(List.of(() -> enforcer.pass(healer())));
      enforcer.leaveHealing();
    } catch (EnforceException e) {
      throw new Busy("The scheduler could not be made to agree. " + e.getMessage());
    }
  }

  private Healer healer() {
    return Schedulers.healer(name, installation, actions);
  }
}
