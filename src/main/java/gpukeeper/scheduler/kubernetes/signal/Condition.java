package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.health.Health;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.util.Text;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The node's {@code GpuHealthy}. The same verdicts give the same words. */
public record Condition(String status, String reason, String message) {
  static final String FALSE = "False";
  static final String UNKNOWN = "Unknown";
  static final String NO_VERDICTS = "NoVerdicts";
  private static final String NODE_FAILED = "NodeFailed";

  public Condition {
    message = Text.oneLine(message, 2000);
  }

  /** {@code describe} gives a sentence on a card that is not at work. */
  public static Condition of(NodeVerdicts limited, Function<GpuVerdict, String> describe) {
    // The brake keeps a card at work, which does not make it sound.
    NodeVerdicts verdicts = limited.withholding(false);
    List<GpuVerdict> gpus = verdicts.gpus();
    String faults =
        Stream.concat(
                verdicts.causes().stream().filter(Cause::isFailure).map(CardText::sentence),
                Stream.concat(
                        gpus.stream().filter(GpuVerdict::failed),
                        gpus.stream().filter(gpu -> gpu.fenced() && !gpu.failed()))
                    .map(describe))
            .collect(Collectors.joining(" "));
    if (hasFault(limited)) {
      return new Condition(
          FALSE, limited.failure().isPresent() ? NODE_FAILED : "GpuFailed", faults);
    }
    if (hasFault(verdicts)) {
      return new Condition(FALSE, "FenceWithheld", faults + " The brake withholds the fence.");
    }
    Predicate<GpuVerdict> unknown = gpu -> gpu.health() == Health.UNKNOWN;
    if (!verdicts.allKnown() || gpus.stream().anyMatch(unknown)) {
      // The causes' own words may count seconds.
      String cards =
          gpus.stream().filter(unknown).map(GpuVerdict::title).collect(Collectors.joining(", "));
      return new Condition(
          UNKNOWN,
          "NotKnown",
          "There is no verdict on %s. See `gpukeeper status`. %s"
              .formatted(cards.isEmpty() ? "the node" : cards, faults));
    }
    return faults.isEmpty()
        ? new Condition("True", "GpusHealthy", "No GPU has failed, and none is fenced.")
        : new Condition("True", "GpuFenced", faults);
  }

  /** Events last an hour, and a taint has no place for its reason. */
  Condition taintedFor(@Nullable String why) {
    return why == null || reason.equals(NODE_FAILED)
        ? this
        : new Condition(status, reason, message + " " + NodeEvents.TAINTED_FOR + why + ".");
  }

  private static boolean hasFault(NodeVerdicts verdicts) {
    return verdicts.failure().isPresent() || verdicts.gpus().stream().anyMatch(GpuVerdict::failed);
  }

  public static Optional<Condition> on(Node node) {
    return stored(node)
        .map(
            it ->
                new Condition(
                    it.getStatus(),
                    String.valueOf(it.getReason()),
                    String.valueOf(it.getMessage())));
  }

  static Optional<NodeCondition> stored(Node node) {
    return node.getStatus().getConditions().stream()
        .filter(it -> Names.CONDITION.equals(it.getType()))
        .findFirst();
  }
}
