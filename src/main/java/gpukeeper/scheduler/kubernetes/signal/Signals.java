package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.config.Settings;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.signal.Events.News;
import gpukeeper.scheduler.kubernetes.signal.Told.Kind;
import gpukeeper.util.Json;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells the cluster what a pass found. It writes only what has changed. */
public record Signals(Cluster cluster, Settings settings, Actions actions, Journal journal) {
  private static final int MOST_PROBLEMS = 3;

  /** Ends every pass, also one that could not narrow its fence. */
  public void give(NodeVerdicts verdicts, FenceState state, Orders orders) {
    Node node = cluster.node();
    CardText text = new CardText(journal, settings.labels());
    Events events = new Events(cluster, actions, node);
    Evictions evictions = new Evictions(cluster, actions, journal, events, orders);
    List<Runnable> signals = new ArrayList<>();
    signals.add(() -> join(node));
    signals.add(
        () -> set(node, Condition.of(verdicts, text::describe).taintedFor(state.taintedFor())));
    signals.add(() -> new NodeEvents(events, node, text).tell(verdicts, state.taintedFor()));
    Consumer<Victim> attend =
        it -> {
          events.begin(it.subject(Kind.POD_HIT, events), it.pod(), hit(it, verdicts, text));
          if (EnforceSettings.evicts(settings)) {
            evictions.evict(it);
          }
        };
    List<Victim> holders = Victim.all(verdicts, state);
    holders.forEach(it -> signals.add(() -> attend.accept(it)));
    RecordedPods records = new RecordedPods(cluster, settings, journal);
    signals.add(() -> records.besides(holders, verdicts).forEach(attend));
    signals.add(() -> events.changed().ifPresent(told -> annotate(node, told)));
    each(signals);
  }

  /** Ends a pass that had no verdicts. A fault that the node shows has not ended by that. */
  public void giveUnknown(String why) {
    Node node = cluster.node();
    boolean stays =
        Condition.on(node)
            .filter(
                it ->
                    it.status().equals(Condition.FALSE)
                        || it.reason().equals(Condition.NO_VERDICTS))
            .isPresent();
    Condition unknown = new Condition(Condition.UNKNOWN, Condition.NO_VERDICTS, why);
    each(stays ? List.of(() -> join(node)) : List.of(() -> join(node), () -> set(node, unknown)));
  }

  /** The failure of one holds up no other. */
  private static void each(List<Runnable> signals) {
    Set<String> problems = new LinkedHashSet<>();
    Set<String> remedies = new LinkedHashSet<>();
    for (Runnable signal : signals) {
      try {
        signal.run();
      } catch (EnforceException e) {
        if (problems.size() < MOST_PROBLEMS) {
          problems.add(e.problem);
          remedies.add(e.remedy);
        }
      }
    }
    if (!problems.isEmpty()) {
      throw new EnforceException(String.join(" ", problems), String.join(" ", remedies).strip());
    }
  }

  private News hit(Victim victim, NodeVerdicts verdicts, CardText text) {
    String faults =
        Stream.concat(
                victim.cards().stream().filter(GpuVerdict::failed).map(text::describe),
                verdicts.causes().stream()
                    .filter(it -> it.isFailure() && NodeVerdicts.OF_EVERY_CARD.contains(it.code()))
                    .map(CardText::sentence))
            .collect(Collectors.joining(" "));
    String message = "A GPU of this pod has failed on %s. %s".formatted(cluster.nodeName, faults);
    return new News(Events.Type.WARNING, "GpuFailed", message);
  }

  /** No label is on the GPU nodes of every cluster, so the brake counts by its own. */
  private void join(Node node) {
    if (!cluster.namespace.equals(node.getMetadata().getLabels().get(Names.NODE_LABEL))) {
      patch(
          node,
          "label the node %s=%s".formatted(Names.NODE_LABEL, cluster.namespace),
          null,
          Map.of("metadata", Map.of("labels", Map.of(Names.NODE_LABEL, cluster.namespace))));
    }
  }

  private void annotate(Node node, String told) {
    patch(
        node,
        "note the Events in the node's annotation " + Names.EVENTS_ANNOTATION,
        null,
        Map.of("metadata", Map.of("annotations", Map.of(Names.EVENTS_ANNOTATION, told))));
  }

  private void set(Node node, Condition wanted) {
    if (Condition.on(node).equals(Optional.of(wanted))) {
      return;
    }
    String since =
        Condition.stored(node)
            .filter(it -> wanted.status().equals(it.getStatus()))
            .map(NodeCondition::getLastTransitionTime)
            .orElseGet(Signals::now);
    Map<String, String> condition =
        Map.of(
            "type", Names.CONDITION,
            "status", wanted.status(),
            "reason", wanted.reason(),
            "message", wanted.message(),
            "lastHeartbeatTime", now(),
            "lastTransitionTime", since);
    patch(
        node,
        "set the node's %s to %s (%s)".formatted(Names.CONDITION, wanted.status(), wanted.reason()),
        "status",
        Map.of("status", Map.of("conditions", List.of(condition))));
  }

  /** The server merges conditions by their type, so no other writer's is lost. */
  private void patch(Node node, String what, @Nullable String subresource, Map<String, ?> change) {
    PatchContext merge = PatchContext.of(PatchType.STRATEGIC_MERGE);
    cluster.change(
        actions,
        what,
        api ->
            api.nodes().resource(node).subresource(subresource).patch(merge, Json.compact(change)));
  }

  static String now() {
    return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
