package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.config.Settings;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Makes and deletes the real placeholders, canaries and rules, for the length of one pass. */
final class LiveSteps {
  private final Cluster cluster;
  private final Settings settings;
  private final Actions actions;
  private final DraApi dra;
  private @Nullable FenceObjects objects;

  LiveSteps(Cluster cluster, Settings settings, Actions actions, DraApi dra) {
    this.cluster = cluster;
    this.settings = settings;
    this.actions = actions;
    this.dra = dra;
  }

  /** {@code node} and its {@code pods} are those of the last look. */
  void apply(Step step, Node node, List<Pod> pods) {
    if (step instanceof Step.Hold hold) {
      Pod pod = objects(node, pods).placeholder(Names.FENCE_NAME + suffix(), hold);
      cluster.change(
          actions,
          "make a placeholder for one " + hold.resource(),
          api -> api.resource(pod).create());
    } else if (step instanceof Step.Canary canary) {
      FenceObjects made = objects(node, pods);
      ResourceDefinitionContext kind = dra.claims().orElseThrow();
      cluster.change(
          actions,
          "make a canary that asks for " + canary.asksFor().uuid(),
          api -> {
            Pod pod = api.resource(made.canary(Names.FENCE_NAME + "canary-" + suffix())).create();
            return api.genericKubernetesResources(kind)
                .inNamespace(cluster.namespace)
                .resource(made.claim(kind, pod, canary.asksFor()))
                .create();
          });
    } else if (step instanceof Step.DeletePod pod) {
      cluster.change(
          actions,
          "delete the pod " + pod.name(),
          api ->
              api.pods()
                  .inNamespace(cluster.namespace)
                  .withName(pod.name())
                  .withGracePeriod(0)
                  .delete());
    } else if (step instanceof Step.AddRule add) {
      ResourceDefinitionContext kind = dra.rules().orElseThrow();
      GenericKubernetesResource rule = objects(node, pods).rule(kind, add.device());
      cluster.change(
          actions,
          "make a DeviceTaintRule for " + add.device().id(),
          api -> api.genericKubernetesResources(kind).resource(rule).create());
    } else if (step instanceof Step.DeleteRule rule) {
      ResourceDefinitionContext kind = dra.rules().orElseThrow();
      cluster.change(
          actions,
          "delete the DeviceTaintRule " + rule.name(),
          api -> api.genericKubernetesResources(kind).withName(rule.name()).delete());
    }
  }

  private static String suffix() {
    return UUID.randomUUID().toString().substring(0, 8);
  }

  private FenceObjects objects(Node node, List<Pod> pods) {
    if (objects == null) {
      Optional<String> owner = settings.given(KubernetesSettings.OWNER);
      String image = settings.given(KubernetesSettings.PLACEHOLDER_IMAGE).orElse("");
      objects =
          new FenceObjects(
              cluster.nodeName,
              cluster.namespace,
              FenceObjects.ownedBy(owner.map(this::clusterRole).orElse(node)),
              owner.orElse(null),
              image,
              pullSecrets(image, pods));
    }
    return objects;
  }

  private HasMetadata clusterRole(String name) {
    HasMetadata role =
        cluster.ask(
            "read the ClusterRole " + name, api -> api.rbac().clusterRoles().withName(name).get());
    if (role == null) {
      throw new EnforceException(
          "The cluster has no ClusterRole " + name + ".", "Correct or remove kubernetes.owner.");
    }
    return role;
  }

  /** Those of our own pod, which runs the same image. */
  private List<LocalObjectReference> pullSecrets(String image, List<Pod> pods) {
    return pods.stream()
        .filter(pod -> cluster.namespace.equals(pod.getMetadata().getNamespace()))
        .map(Pod::getSpec)
        .filter(spec -> spec.getContainers().stream().anyMatch(it -> image.equals(it.getImage())))
        .flatMap(spec -> spec.getImagePullSecrets().stream())
        .distinct()
        .toList();
  }
}
