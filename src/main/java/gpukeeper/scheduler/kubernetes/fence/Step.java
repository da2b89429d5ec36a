package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.host.pods.Device;

/** One change to the objects that make up a fence. */
sealed interface Step {
  /** Makes a placeholder. Which device it gets is the kubelet's choice. */
  record Hold(String resource, int attempt) implements Step {}

  record Canary(Snapshot.Published asksFor) implements Step {}

  record DeletePod(String name) implements Step {}

  record AddRule(Device device) implements Step {}

  record DeleteRule(String name) implements Step {}
}
