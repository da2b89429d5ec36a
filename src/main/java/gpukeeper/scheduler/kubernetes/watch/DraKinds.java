package gpukeeper.scheduler.kubernetes.watch;

import io.fabric8.kubernetes.api.model.APIGroup;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The kinds of {@code resource.k8s.io}, whose versions differ from cluster to cluster. */
final class DraKinds {
  private DraKinds() {}

  static Optional<ResourceDefinitionContext> served(KubernetesClient api, String kind) {
    APIGroup group = api.getApiGroup("resource.k8s.io");
    return Stream.ofNullable(group)
        .flatMap(it -> it.getVersions().stream())
        .map(version -> api.getApiResources(version.getGroupVersion()))
        .filter(Objects::nonNull)
        .flatMap(
            list ->
                list.getResources().stream()
                    .filter(it -> it.getKind().equals(kind) && !it.getName().contains("/"))
                    .map(
                        it ->
                            ResourceDefinitionContext.fromApiResource(list.getGroupVersion(), it)))
        .findFirst();
  }
}
