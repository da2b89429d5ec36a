package gpukeeper.export.prometheus;

import gpukeeper.host.pods.Pod;
import gpukeeper.host.pods.Pods;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import io.prometheus.metrics.model.snapshots.Labels;

/** One series to join on for each container on a GPU, so that no other series changes with it. */
final class PodCollector {
  private PodCollector() {}

  static void collect(Snapshots series, NodeState node, Pods pods) {
    for (GpuState gpu : node.gpus()) {
      for (Pod pod : pods.on(gpu.card().id())) {
        Labels labels =
            NodeCollector.labels(gpu.card())
                .merge(
                    Labels.of(
                        "pod_uid", pod.uid(),
                        "namespace", pod.namespace(),
                        "pod", pod.name(),
                        "container", pod.container()));
        series.add(Family.POD_INFO, labels, 1);
      }
    }
  }
}
