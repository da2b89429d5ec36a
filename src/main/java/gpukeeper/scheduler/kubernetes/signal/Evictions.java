package gpukeeper.scheduler.kubernetes.signal;

import static gpukeeper.scheduler.kubernetes.signal.Events.Type.WARNING;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.Orders;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.signal.Events.News;
import gpukeeper.scheduler.kubernetes.signal.Told.Kind;
import gpukeeper.scheduler.kubernetes.signal.Told.Subject;
import gpukeeper.util.Clock;
import gpukeeper.util.Text;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.StatusCause;
import io.fabric8.kubernetes.api.model.policy.v1.Eviction;
import io.fabric8.kubernetes.api.model.policy.v1.EvictionBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Evicts the pods of a failed card through the Eviction API, so that disruption budgets hold. */
record Evictions(Cluster cluster, Actions actions, Journal journal, Events events, Orders orders) {
  private static final String EVICT = "kubernetes-evict";

  /** A little less than a minute, so that a pass each minute is not too early. */
  private static final Duration RETRIED_AFTER = Duration.ofSeconds(55);

  /** By the pod's UID, for the passes of {@code --watch}. */
  private static final Map<String, Instant> LAST_REFUSED = new ConcurrentHashMap<>();

  private enum Outcome {
    EVICTED,
    GONE,
    BLOCKED
  }

  private record Answer(Outcome outcome, String why) {}

  void evict(Victim victim) {
    Pod pod = victim.pod();
    if (hasEnded(pod)) {
      return;
    }
    String holds = "The pod " + victim.name() + " holds a failed GPU. ";
    Optional<String> stays = whyItStays(pod);
    if (stays.isPresent()) {
      actions.note(holds + "It stays, since " + stays.get() + ".");
      return;
    }
    Subject blocked = victim.subject(Kind.EVICTION_BLOCKED, events);
    String budget = holds + "Its eviction waits, as the cluster refuses it. See the pod's Events.";
    if (events.has(blocked) && isStillBlocked(victim)) {
      actions.note(budget);
      return;
    }
    Optional<String> barred = orders.evictionBarred().get();
    if (barred.isPresent()) {
      actions.note(holds + "Its eviction waits, as " + barred.get() + ".");
      return;
    }
    actions.call(
        "evict the pod " + victim.name(),
        () -> {
          Answer answer = ask(victim, false);
          if (answer.outcome() == Outcome.EVICTED) {
            evicted(victim);
          } else if (answer.outcome() == Outcome.BLOCKED) {
            actions.note(budget);
            String message = "Its GPU has failed, but it cannot be evicted yet. " + answer.why();
            events.begin(blocked, pod, new News(WARNING, "GpuEvictionBlocked", message));
          }
        });
  }

  private void evicted(Victim victim) {
    try {
      victim
          .cards()
          .forEach(gpu -> journal.record(gpu.id(), EVICT, "Pod " + victim.name() + " was evicted"));
    } finally {
      String message = "Evicted, since its GPU has failed.";
      events.send(victim.pod(), "", new News(WARNING, "GpuEvicted", message));
    }
  }

  /** A budget may hold for days, so a dry run finds its end without taking the brake's turn. */
  private boolean isStillBlocked(Victim victim) {
    LAST_REFUSED.values().removeIf(time -> !Clock.areWithin(RETRIED_AFTER, time, Instant.now()));
    return LAST_REFUSED.containsKey(victim.pod().getMetadata().getUid())
        || ask(victim, true).outcome() == Outcome.BLOCKED;
  }

  private Answer ask(Victim victim, boolean dryRun) {
    ObjectMeta pod = victim.pod().getMetadata();
    Eviction eviction =
        new EvictionBuilder()
            .withNewMetadata()
            .withNamespace(pod.getNamespace())
            .withName(pod.getName())
            // The admission policy looks up the pod's node only for an eviction with this label.
            .addToLabels(Names.NODE_LABEL, cluster.namespace)
            .endMetadata()
            .withDeleteOptions(
                new DeleteOptionsBuilder()
                    .withDryRun(dryRun ? List.of("All") : List.of())
                    // A StatefulSet's next pod has the same name, and maybe a sound GPU.
                    .withNewPreconditions(null, pod.getUid())
                    .build())
            .build();
    Answer answer = cluster.ask("evict the pod " + victim.name(), api -> post(api, eviction));
    if (answer.outcome() == Outcome.BLOCKED) {
      LAST_REFUSED.put(pod.getUid(), Instant.now());
    }
    return answer;
  }

  /** The library's own call drops the reason of a refusal. */
  private static Answer post(KubernetesClient api, Eviction eviction) {
    ObjectMeta pod = eviction.getMetadata();
    try {
      api.raw(
          "/api/v1/namespaces/%s/pods/%s/eviction".formatted(pod.getNamespace(), pod.getName()),
          "POST",
          eviction);
      return new Answer(Outcome.EVICTED, "");
    } catch (KubernetesClientException e) {
      if (e.getCode() == 404 || e.getCode() == 409) {
        return new Answer(Outcome.GONE, "");
      }
      // 500 is the answer for a pod with two budgets.
      if (e.getCode() == 429 || e.getCode() == 500) {
        return new Answer(Outcome.BLOCKED, words(e.getStatus()));
      }
      throw e;
    }
  }

  private static String words(Status refusal) {
    List<StatusCause> causes =
        refusal.getDetails() == null ? List.of() : refusal.getDetails().getCauses();
    return Text.oneLine(
        Stream.concat(Stream.of(refusal.getMessage()), causes.stream().map(StatusCause::getMessage))
            .collect(Collectors.joining(" ")),
        400);
  }

  private static boolean hasEnded(Pod pod) {
    return pod.getMetadata().getDeletionTimestamp() != null
        || List.of("Succeeded", "Failed").contains(String.valueOf(pod.getStatus().getPhase()));
  }

  /** As {@code kubectl drain} has it without {@code --force}. */
  private static Optional<String> whyItStays(Pod pod) {
    if (pod.getMetadata().getAnnotations().containsKey("kubernetes.io/config.mirror")) {
      return Optional.of("it is a static pod");
    }
    Optional<String> controller =
        pod.getMetadata().getOwnerReferences().stream()
            .filter(owner -> Boolean.TRUE.equals(owner.getController()))
            .map(OwnerReference::getKind)
            .findFirst();
    if (controller.isEmpty()) {
      return Optional.of("no controller would run it again");
    }
    return controller.filter("DaemonSet"::equals).map(it -> "its DaemonSet would only put it back");
  }
}
