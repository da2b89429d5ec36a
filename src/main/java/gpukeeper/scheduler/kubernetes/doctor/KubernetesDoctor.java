package gpukeeper.scheduler.kubernetes.doctor;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.scheduler.kubernetes.PodJobs;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import java.nio.file.Files;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Kubernetes's part of the chain: the kubelet and its devices, then the API server and the fence.
 */
public final class KubernetesDoctor implements SchedulerDoctor {
  private final Installation installation;
  private final Settings settings;

  public KubernetesDoctor(Installation installation) {
    this.installation = installation;
    settings = installation.settings;
  }

  /** To be in a pod is not enough: HTCondor's and Slurm's nodes run in pods too. */
  @Override
  public boolean installed() {
    return isConfigured()
        || (!installation.demoWanted()
            && Files.isDirectory(settings.get(Setting.SYS_ROOT).resolve("var/lib/kubelet")));
  }

  private boolean isConfigured() {
    return settings.get(KubernetesSettings.ACCOUNTING)
        || settings.given(KubernetesSettings.POD_RESOURCES_SOCKET).isPresent()
        || settings.given(KubernetesSettings.OWNER).isPresent();
  }

  public static boolean inPod() {
    return System.getenv("KUBERNETES_SERVICE_HOST") != null;
  }

  @Override
  public boolean needsPrograms() {
    return false;
  }

  @Override
  public Optional<Consumer<DoctorReport>> withoutDaemon() {
    return inPod() ? Optional.of(this::explainMissingDaemon) : Optional.empty();
  }

  private void explainMissingDaemon(DoctorReport report) {
    operatorsPause()
        .ifPresentOrElse(
            label ->
                report.broken(
                    "daemon",
                    "It has stepped aside for the GPU Operator, which has set " + label + ".",
                    "It returns when the Operator is done. If that lasts, see the Operator's pods"
                        + " on this node."),
            () ->
                report.broken(
                    "daemon",
                    "None reports to " + installation.runFolder.path() + ".",
                    "Find this node's gpukeeper pod with `kubectl get pods -A -o wide`, and"
                        + " describe it."));
  }

  private Optional<String> operatorsPause() {
    try {
      return Cluster.hasCredentials()
          ? OperatorChecks.pause(new Cluster(settings).node().getMetadata().getLabels())
          : Optional.empty();
    } catch (EnforceException toldByTheApiLink) {
      return Optional.empty();
    }
  }

  @Override
  public void examine(DoctorContext context, DoctorReport report) {
    boolean enforced =
        context.enforced().equals(PodJobs.SCHEDULER)
            || settings.given(KubernetesSettings.OWNER).isPresent();
    if (inPod() && (report.isBroken("driver") || report.isBroken("permissions"))) {
      report.note(
          "chart",
          "A pod has only the library and the device files that the chart gives it.",
          "Set driver.source=host, add the driver's folder to driver.hostPaths, and the device"
              + " files' group to podSecurityContext.supplementalGroups.");
    }
    Optional<NodeVerdicts> verdicts = Optional.empty();
    try {
      // Enforce's pod has no driver, so its own look at the node says nothing.
      if (context.node().ready() && (context.daemonRuns() || !inPod())) {
        verdicts = Optional.of(NodeVerdicts.of(context.node()));
      }
    } catch (EnforceException e) {
      report.broken("daemon", e.problem, e.remedy);
    }
    boolean needed =
        enforced || settings.given(KubernetesSettings.POD_RESOURCES_SOCKET).isPresent();
    new KubeletChecks(settings, new Links(report, needed)).examine(context.node(), verdicts);
    if (enforced || Cluster.hasCredentials()) {
      new ClusterChecks(installation, new Links(report, enforced)).examine(verdicts);
    }
    if (enforced) {
      return;
    }
    if (inPod()) {
      report.note(
          "enforce",
          "This pod only watches. Without enforce's pod, no failed GPU is kept from new pods.",
          "With the chart's enforce.enabled, run doctor in this node's enforce pod too.");
    } else {
      report.note(
          "enforce",
          "enforce.scheduler is not kubernetes, so this installation keeps no pod off a failed"
              + " GPU.",
          "See `gpukeeper setup kubernetes`.");
    }
  }
}
