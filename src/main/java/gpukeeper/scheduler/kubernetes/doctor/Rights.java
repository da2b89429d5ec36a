package gpukeeper.scheduler.kubernetes.doctor;

import gpukeeper.config.Settings;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReview;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import java.util.ArrayList;
import java.util.List;

/** What a pass of enforce may need, as the API server's authorizer judges it. */
final class Rights {
  private static final String DRA = "resource.k8s.io";

  /** An empty namespace is all of them, and an empty name any. */
  private record Right(
      String verbs, String group, String resource, String namespace, String name) {}

  private Rights() {}

  /** Each in the words of {@code kubectl auth can-i}. */
  static List<String> missing(Cluster cluster, Settings settings) {
    List<String> missing = new ArrayList<>();
    for (Right right : needed(cluster, settings)) {
      for (String verb : right.verbs().split(" ", -1)) {
        if (!isAllowed(cluster, verb, right)) {
          String where = right.namespace().isEmpty() ? "" : " in " + right.namespace();
          missing.add(verb + " " + right.resource() + where);
        }
      }
    }
    return missing;
  }

  private static List<Right> needed(Cluster cluster, Settings settings) {
    String own = cluster.namespace;
    List<Right> rights =
        new ArrayList<>(
            List.of(
                new Right("get patch", "", "nodes", "", cluster.nodeName),
                new Right("list watch", "", "nodes", "", ""),
                new Right("patch", "", "nodes/status", "", cluster.nodeName),
                new Right("list watch", "", "pods", "", ""),
                new Right("create delete", "", "pods", own, ""),
                new Right("create", "", "events", "", ""),
                new Right("list", "apps", "daemonsets", "", ""),
                new Right(
                    "get list create update delete", "coordination.k8s.io", "leases", own, ""),
                new Right("list watch", DRA, "resourceslices", "", ""),
                new Right("list watch create delete", DRA, "devicetaintrules", "", ""),
                new Right("create", DRA, "resourceclaims", own, "")));
    settings
        .given(KubernetesSettings.OWNER)
        .ifPresent(
            name ->
                rights.add(
                    new Right("get", "rbac.authorization.k8s.io", "clusterroles", "", name)));
    if (EnforceSettings.evicts(settings)) {
      rights.add(new Right("create", "", "pods/eviction", "", ""));
    }
    return rights;
  }

  private static boolean isAllowed(Cluster cluster, String verb, Right right) {
    String[] parts = right.resource().split("/", 2);
    SelfSubjectAccessReview review =
        new SelfSubjectAccessReviewBuilder()
            .withNewSpec()
            .withNewResourceAttributes()
            .withVerb(verb)
            .withGroup(right.group())
            .withResource(parts[0])
            .withSubresource(parts.length > 1 ? parts[1] : "")
            .withNamespace(right.namespace())
            .withName(right.name())
            .endResourceAttributes()
            .endSpec()
            .build();
    return cluster
        .ask(
            "ask for our rights",
            api -> api.authorization().v1().selfSubjectAccessReview().create(review))
        .getStatus()
        .getAllowed();
  }
}
