package gpukeeper.scheduler.kubernetes.doctor;

import gpukeeper.config.Settings;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.util.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What a pass of enforce may need, as the API server's authorizer judges it. */
final class Rights {
  private static final String DRA = "resource.k8s.io";
  private static final String REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

  /** An empty namespace is all of them, and an empty name any. */
  private record Right(
      String verbs, String group, String resource, String namespace, String name) {}

  private record Review(Status status) {
    Review {
      Objects.requireNonNull(status);
    }
  }

  private record Status(boolean allowed) {}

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

  /** The library's classes for it are in a large jar that is not shipped. */
  private static boolean isAllowed(Cluster cluster, String verb, Right right) {
    String[] parts = right.resource().split("/", 2);
    Map<String, String> attributes =
        Map.of(
            "verb",
            verb,
            "group",
            right.group(),
            "resource",
            parts[0],
            "subresource",
            parts.length > 1 ? parts[1] : "",
            "namespace",
            right.namespace(),
            "name",
            right.name());
    String review = Json.compact(Map.of("spec", Map.of("resourceAttributes", attributes)));
    String answer = cluster.ask("ask for our rights", api -> api.raw(REVIEWS, "POST", review));
    try {
      return Json.parse(answer, Review.class).status().allowed();
    } catch (IOException e) {
      throw new EnforceException(
          "The answer on our rights is no review.", "Check the server's address.");
    }
  }
}
