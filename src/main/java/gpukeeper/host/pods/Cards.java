package gpukeeper.host.pods;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Parts;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The node's cards. One that does not answer keeps the MIG instances that it last had. */
final class Cards {
  private final Map<String, List<MigInstance>> instances = new HashMap<>();
  private List<GpuRef> gpus = List.of();

  void update(List<GpuRef> latest, Function<String, Parts> parts) {
    gpus = latest;
    for (GpuRef gpu : gpus) {
      Parts now = parts.apply(gpu.id());
      if (now.processes() != null || !now.instances().isEmpty()) {
        instances.put(gpu.id(), now.instances());
      }
    }
  }

  List<MigInstance> instances(String gpu) {
    return instances.getOrDefault(gpu, List.of());
  }

  Optional<String> of(Device device) {
    return device.card(gpus.stream().map(this::withInstances).toList()).map(GpuRef::id);
  }

  private GpuRef withInstances(GpuRef gpu) {
    List<String> uuids = instances(gpu.id()).stream().map(MigInstance::uuid).toList();
    return new GpuRef(gpu.id(), gpu.index(), gpu.address(), gpu.minor(), uuids);
  }

  Place of(GpuProcess process, String gpu) {
    return instances(gpu).stream()
        .filter(it -> it.gpuInstance() == process.gpuInstance())
        .filter(it -> it.computeInstance() == process.computeInstance())
        .map(it -> new Place(gpu, it.uuid()))
        .findFirst()
        .orElseGet(() -> new Place(gpu, ""));
  }
}
