package gpukeeper.host.pods;

import gpukeeper.gpu.GpuRef;
import java.util.List;
import java.util.Optional;

/**
 * A device as the kubelet names it.
 *
 * @param resource the device plugin's, such as {@code nvidia.com/gpu}, or the DRA driver's name
 * @param id the device plugin's, or the device's name in its pool
 * @param pool empty for a device plugin's device
 */
public record Device(String resource, String id, String pool) {
  public boolean isDra() {
    return !pool.isEmpty();
  }

  /** The card that it is, or is an instance or a share of. */
  public Optional<GpuRef> card(List<GpuRef> gpus) {
    // Not built yet: indices, DRA's and GKE's names.
    String whole = id.replaceFirst("::\\d+$", "");
    return gpus.stream()
        .filter(gpu -> gpu.id().equals(whole) || gpu.migUuids().contains(whole))
        .findFirst();
  }
}
