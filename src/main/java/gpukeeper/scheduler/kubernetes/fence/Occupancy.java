package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.host.pods.Allocation;
import gpukeeper.host.pods.Device;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Which cards pods hold. A placeholder is no job. It does no I/O. */
final class Occupancy {
  private Occupancy() {}

  /** The cards that a pod holds, or may hold. */
  static Set<String> busy(Snapshot look, List<GpuRef> gpus) {
    Set<String> busy = new HashSet<>();
    List<Device> devices = new ArrayList<>(look.work().stream().map(Allocation::device).toList());
    Set<Device> listed = new HashSet<>();
    look.allocations().forEach(allocation -> listed.add(allocation.device()));
    Snapshot.Kubelet kubelet = look.kubelet();
    for (Device device : kubelet == null ? List.<Device>of() : kubelet.allocatable()) {
      if (!listed.contains(device) && hasUnlisted(look, device.resource())) {
        devices.add(device);
      }
    }
    if (look.hasUnpreparedClaim()) {
      look.dra().published().forEach(published -> devices.add(published.device()));
    }
    for (Device device : devices) {
      look.card(device, gpus).map(List::of).orElse(gpus).forEach(gpu -> busy.add(gpu.id()));
    }
    return busy;
  }

  private static boolean hasUnlisted(Snapshot look, String resource) {
    return look.pods().stream()
        .filter(pod -> !pod.isOurs())
        .anyMatch(pod -> look.unlisted(pod, resource) > 0);
  }

  /** By the id of each card that is fenced or that ruins its jobs. */
  static Map<String, List<Pod>> holders(Snapshot look, NodeVerdicts verdicts, List<Pod> pods) {
    List<GpuRef> gpus = verdicts.gpus().stream().map(GpuVerdict::ref).toList();
    Map<String, List<Pod>> holders = new LinkedHashMap<>();
    for (GpuVerdict gpu : verdicts.gpus()) {
      List<Allocation> held =
          look.work().stream()
              .filter(it -> look.card(it.device(), gpus).equals(Optional.of(gpu.ref())))
              .toList();
      if (!held.isEmpty() && (gpu.fenced() || verdicts.ruinsJobsOn(gpu))) {
        holders.put(gpu.id(), pods.stream().filter(pod -> hasAny(pod, held)).toList());
      }
    }
    return holders;
  }

  private static boolean hasAny(Pod pod, List<Allocation> allocations) {
    ObjectMeta meta = pod.getMetadata();
    return allocations.stream()
        .anyMatch(
            it -> it.namespace().equals(meta.getNamespace()) && it.pod().equals(meta.getName()));
  }
}
