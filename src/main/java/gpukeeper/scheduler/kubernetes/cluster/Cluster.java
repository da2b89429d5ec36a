package gpukeeper.scheduler.kubernetes.cluster;

import gpukeeper.config.Settings;
import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.util.Text;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The API server as one node sees it, through the pod's token or a kubeconfig. */
public final class Cluster {
  private static final int PATIENCE_MILLIS = 10_000;
  private static final int LONGEST_COMPLAINT = 400;

  /** One for the process, since it has threads and connections. */
  private static @Nullable KubernetesClient client;

  public final String nodeName;
  public final String namespace;

  public Cluster(Settings settings) {
    nodeName = KubernetesSettings.node(settings);
    namespace = settings.get(KubernetesSettings.NAMESPACE);
  }

  /**
   * Makes a request. A change must also go through {@code Actions.call}, for the dry run.
   *
   * @param what completes "Cannot ..."
   */
  public <T> T ask(String what, Function<KubernetesClient, T> request) {
    try {
      return request.apply(client());
    } catch (KubernetesClientException e) {
      throw new EnforceException(
          "Cannot %s (%s)."
              .formatted(what, Text.oneLine(String.valueOf(e.getMessage()), LONGEST_COMPLAINT)),
          "See `gpukeeper doctor`.");
    }
  }

  public Node node() {
    Node node = ask("read the node " + nodeName, api -> api.nodes().withName(nodeName).get());
    if (node == null) {
      throw new EnforceException(
          "The cluster has no node " + nodeName + ".", "Set kubernetes.node to its name.");
    }
    return node;
  }

  /** Those that are bound to this node, in every namespace. */
  public List<Pod> pods() {
    return ask(
        "list this node's pods",
        api -> api.pods().inAnyNamespace().withField("spec.nodeName", nodeName).list().getItems());
  }

  private static synchronized KubernetesClient client() {
    if (client == null) {
      client =
          new KubernetesClientBuilder()
              .withConfig(
                  new ConfigBuilder()
                      .withConnectionTimeout(PATIENCE_MILLIS)
                      .withRequestTimeout(PATIENCE_MILLIS)
                      // The next pass is the retry.
                      .withRequestRetryBackoffLimit(0)
                      .build())
              .build();
    }
    return client;
  }
}
