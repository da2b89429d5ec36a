package gpukeeper.scheduler;

import gpukeeper.gpu.GpuRef;
import gpukeeper.host.pods.Pods;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.Accountant;
import gpukeeper.node.GpuState;
import gpukeeper.node.Node;
import java.util.List;

/** What the daemon lends a scheduler to account for its jobs. */
public record JobContext(Installation installation, Node node, Accountant accountant, Pods pods) {
  public List<GpuRef> gpus() {
    return node.state().gpus().stream().map(GpuState::ref).toList();
  }

  public List<String> gpuIds() {
    return gpus().stream().map(GpuRef::id).toList();
  }
}
