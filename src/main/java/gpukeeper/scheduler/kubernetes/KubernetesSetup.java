package gpukeeper.scheduler.kubernetes;

import gpukeeper.installation.Installation;
import gpukeeper.scheduler.Scheduler;
import java.util.function.Consumer;
import picocli.CommandLine.Command;

/** What {@code setup kubernetes} prints: values for the chart, which holds the rights too. */
@Command
final class KubernetesSetup implements Scheduler.Setup {
  @Override
  public String text(Installation installation, Consumer<String> warn) {
    return """
    # Values for gpukeeper's Helm chart. Push the image to a registry of your own, and name it below.
    #
    #   gpukeeper setup kubernetes > values.yaml
    #   kubectl create namespace %1$s
    #   kubectl label namespace %1$s pod-security.kubernetes.io/enforce=privileged
    #   helm install gpukeeper gpukeeper-%2$s.tgz -n %1$s -f values.yaml
    #
    # The chart runs a daemon of its own, so stop the package's on those nodes.
    image:
      repository: gpukeeper

    # Keep pods off a failed GPU, and tell of it in the node's GpuHealthy and in Events.
    enforce:
      enabled: true
    """
        .formatted(installation.settings.get(KubernetesSettings.NAMESPACE), Installation.VERSION);
  }
}
