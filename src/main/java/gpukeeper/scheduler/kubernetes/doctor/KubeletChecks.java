package gpukeeper.scheduler.kubernetes.doctor;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.config.Settings;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Reading;
import gpukeeper.host.pods.Allocation;
import gpukeeper.host.pods.Device;
import gpukeeper.host.pods.PodResources;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What needs no token: the kubelet's devices, and whether each is a card that gpukeeper knows. */
record KubeletChecks(Settings settings, Links links) {
  private static final String SEE_MIG =
      "In the chart, set driver.source=host, or else driver.migMonitor=true. With the package, run"
          + " `systemctl restart gpukeeper`.";

  void examine(Report node, Optional<NodeVerdicts> verdicts) {
    examineMig(node);
    Path socket = KubernetesSettings.podResourcesSocket(settings);
    PodResources kubelet = PodResources.at(socket);
    List<Allocation> given;
    List<Device> offered;
    try {
      given = kubelet.list();
      offered = kubelet.allocatable();
    } catch (IOException e) {
      links.fault(
          "kubelet",
          "Cannot ask %s which pod has which GPU (%s), so an idle pod is not seen."
              .formatted(socket, Text.oneLine(String.valueOf(e.getMessage()), 300)),
          KubernetesDoctor.inPod()
              ? "In the chart, leave pods.allocations on, and set pods.kubeletRoot to the kubelet's"
                  + " --root-dir."
              : "Run doctor as root, and check that the kubelet runs. If its --root-dir is not"
                  + " /var/lib/kubelet, set kubernetes.pod-resources-socket.");
      return;
    }
    links
        .report()
        .ok(
            "kubelet",
            "It answers. Devices from device plugins: %d. Pods with a GPU, placeholders too: %d."
                .formatted(
                    offered.size(),
                    given.stream()
                        .map(it -> List.of(it.namespace(), it.pod()))
                        .distinct()
                        .count()));
    List<Device> devices =
        Stream.concat(offered.stream(), given.stream().map(Allocation::device)).distinct().toList();
    verdicts.filter(it -> !it.gpus().isEmpty()).ifPresent(it -> examineDevices(devices, it));
  }

  private void examineDevices(List<Device> devices, NodeVerdicts verdicts) {
    List<GpuRef> cards = verdicts.gpus().stream().map(GpuVerdict::ref).toList();
    List<Device> strangers = devices.stream().filter(it -> it.card(cards).isEmpty()).toList();
    if (strangers.isEmpty()) {
      if (!devices.isEmpty()) {
        links.report().ok("devices", "Each of the kubelet's devices is on a known card.");
      }
      return;
    }
    Device first = strangers.get(0);
    links.fault(
        "devices",
        "No card is known for %d of the kubelet's devices, such as %s. A pod that has one is not named."
            .formatted(strangers.size(), Text.oneLine(first.resource() + " " + first.id(), 200)),
        first.isMig()
            ? SEE_MIG
            : "Let the daemon see every GPU, and give the device plugin deviceIDStrategy=uuid."
                + " Restart the plugin if a card was replaced.");
  }

  private void examineMig(Report node) {
    List<GpuReport> divided =
        node.gpus().stream().filter(gpu -> gpu.reading(Reading.MIG_ENABLED) == 1).toList();
    List<String> empty =
        divided.stream().filter(gpu -> gpu.migInstances().isEmpty()).map(GpuReport::title).toList();
    if (!empty.isEmpty()) {
      links
          .report()
          .note(
              "mig",
              "In MIG mode, with no instance to be seen: " + String.join(", ", empty) + ".",
              "If there are some: " + SEE_MIG);
    } else if (!divided.isEmpty()) {
      int instances = divided.stream().mapToInt(gpu -> gpu.migInstances().size()).sum();
      links.report().ok("mig", "Instances seen: " + instances + ".");
    }
  }
}
