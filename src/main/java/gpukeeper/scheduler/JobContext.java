package gpukeeper.scheduler;

import gpukeeper.installation.Installation;
import gpukeeper.jobs.Accountant;
import gpukeeper.node.Node;
import gpukeeper.scheduler.kubernetes.Pods;
import java.util.List;

/** What the daemon lends a scheduler to account for its jobs. */
public record JobContext(Installation installation, Node node, Accountant accountant, Pods pods) {
  public List<String> gpuIds() {
    return node.state().gpus().stream().map(gpu -> gpu.card().id()).toList();
  }
}
