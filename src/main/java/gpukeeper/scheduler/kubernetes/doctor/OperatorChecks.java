package gpukeeper.scheduler.kubernetes.doctor;

import gpukeeper.doctor.DoctorReport;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.fence.OperatorPods;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** How NVIDIA's own pods on this node and gpukeeper get along. */
final class OperatorChecks {
  private static final String LINK = "operator";
  private static final String DEPLOY = "nvidia.com/gpu.deploy.";

  private OperatorChecks() {}

  static void examine(List<Pod> pods, DoctorReport report) {
    List<String> keptOff =
        pods.stream()
            .filter(pod -> !OperatorPods.toleratesUs(pod.getSpec()))
            .flatMap(
                pod ->
                    pod.getMetadata().getOwnerReferences().stream()
                        .filter(owner -> owner.getKind().equals("DaemonSet") && isNvidias(pod))
                        .map(owner -> pod.getMetadata().getNamespace() + "/" + owner.getName()))
            .distinct()
            .sorted()
            .toList();
    if (!keptOff.isEmpty()) {
      report.note(
          LINK,
          "These DaemonSets do not tolerate our taint, which must give way for their pods to start:"
              + " "
              + String.join(", ", keptOff)
              + ". A cordon then stands in, which can stall or hasten a driver upgrade.",
          "Add {key: %s, operator: Exists} to their tolerations. The Operator's value is daemonsets.tolerations."
              .formatted(Names.TAINT));
    }
  }

  /** The label that keeps the daemon away, as KEY=VALUE. A site may add keys to the chart's. */
  static Optional<String> pause(Map<String, String> labels) {
    return labels.entrySet().stream()
        .map(it -> it.getKey() + "=" + it.getValue())
        .filter(
            it ->
                it.equals(Names.UPGRADE_STATE + "=pod-restart-required")
                    || it.contains("paused-for-"))
        .sorted()
        .findFirst();
  }

  private static boolean isNvidias(Pod pod) {
    return pod.getMetadata().getName().contains("nvidia")
        || pod.getSpec().getNodeSelector().keySet().stream().anyMatch(it -> it.startsWith(DEPLOY));
  }
}
