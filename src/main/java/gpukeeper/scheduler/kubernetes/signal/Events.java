package gpukeeper.scheduler.kubernetes.signal;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.signal.Told.Subject;
import gpukeeper.util.Json;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

/**
 * Sends each Event once. A pass that is killed before it has noted one sends the same name again.
 */
final class Events {
  private static final String COMPONENT = "gpukeeper";

  /** Far more pods than a node runs, and far less than its annotations may hold. */
  private static final int MOST_SUBJECTS = 600;

  enum Type {
    NORMAL,
    WARNING
  }

  record News(Type type, String reason, String message) {}

  private final Cluster cluster;
  private final Actions actions;
  private final Told before;
  private final Set<Subject> told;

  Events(Cluster cluster, Actions actions, Node node) {
    this.cluster = cluster;
    this.actions = actions;
    before =
        Told.parse(node.getMetadata().getAnnotations().getOrDefault(Names.EVENTS_ANNOTATION, ""));
    told = new LinkedHashSet<>(before.subjects());
  }

  List<Subject> told() {
    return List.copyOf(told);
  }

  boolean has(Subject subject) {
    return told.contains(subject);
  }

  void begin(Subject subject, HasMetadata about, News news) {
    if (!has(subject) && send(about, subject.card(), news)) {
      told.add(subject);
    }
  }

  void end(Subject subject, HasMetadata about, News news) {
    if (has(subject) && send(about, subject.card(), news)) {
      forget(subject);
    }
  }

  void forget(Subject subject) {
    told.remove(subject);
  }

  /** The annotation's new value. */
  Optional<String> changed() {
    // Pods may come and go for as long as a card is out.
    told.removeAll(
        told.stream()
            .filter(it -> !it.pod().isEmpty())
            .limit(Math.max(0, told.size() - MOST_SUBJECTS))
            .toList());
    return told.equals(Set.copyOf(before.subjects()))
        ? Optional.empty()
        : Optional.of(Json.compact(before.next(told())));
  }

  /** Returns whether it was sent. */
  boolean send(HasMetadata about, String card, News news) {
    ObjectMeta object = about.getMetadata();
    String identity = String.join(" ", object.getUid(), card, news.reason(), "" + before.serial());
    String now = Signals.now();
    Event event =
        new EventBuilder()
            .withNewMetadata()
            .withName(COMPONENT + "." + UUID.nameUUIDFromBytes(identity.getBytes(UTF_8)))
            .withNamespace(Objects.requireNonNullElse(object.getNamespace(), "default"))
            .endMetadata()
            .withInvolvedObject(
                new ObjectReferenceBuilder()
                    .withApiVersion("v1")
                    .withKind(about.getKind())
                    .withNamespace(object.getNamespace())
                    .withName(object.getName())
                    .withUid(object.getUid())
                    .build())
            .withType(news.type() == Type.WARNING ? "Warning" : "Normal")
            .withReason(news.reason())
            .withMessage(news.message())
            .withNewSource(COMPONENT, cluster.nodeName)
            .withReportingComponent(COMPONENT)
            .withReportingInstance(cluster.nodeName)
            .withFirstTimestamp(now)
            .withLastTimestamp(now)
            .withCount(1)
            .build();
    String what =
        "send the Event %s to the %s %s"
            .formatted(news.reason(), about.getKind().toLowerCase(Locale.ROOT), object.getName());
    try {
      cluster.change(actions, what, api -> create(api, event));
      return true;
    } catch (EnforceException e) {
      if (about instanceof Node) {
        throw e;
      }
      // A tenant's quota, or the end of its namespace, must not fail the pass and so stop tests.
      actions.note(e.problem);
      return false;
    }
  }

  private static Event create(KubernetesClient api, Event event) {
    try {
      return api.v1().events().resource(event).create();
    } catch (KubernetesClientException e) {
      if (e.getCode() == 409) {
        return event;
      }
      throw e;
    }
  }
}
