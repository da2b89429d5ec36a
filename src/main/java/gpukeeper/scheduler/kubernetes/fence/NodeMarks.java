package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.cluster.NodePatch;
import gpukeeper.util.Json;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.api.model.TaintBuilder;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * All that the fence puts on the node's own object.
 *
 * @param cordoned whether a cordon of ours stands in for the taint
 * @param memo null once nothing of a fence is left
 */
record NodeMarks(boolean tainted, boolean cordoned, @Nullable Memo memo) {
  static final NodeMarks NONE = new NodeMarks(false, false, null);
  static final String MEMO = Names.PREFIX + "fence";
  static final String NO_SCHEDULE = "NoSchedule";
  private static final int VERSION = 1;

  /**
   * What one pass leaves for the next.
   *
   * @param rulesObeyed whether the scheduler was seen to obey a DeviceTaintRule
   * @param noPluginSince since when the node has offered no GPU, and run nothing that would
   */
  record Memo(int version, Target target, boolean rulesObeyed, @Nullable Instant noPluginSince) {
    Memo {
      Objects.requireNonNull(target);
    }

    static Memo of(Target target, boolean rulesObeyed, @Nullable Instant noPluginSince) {
      return new Memo(VERSION, target, rulesObeyed, noPluginSince);
    }

    static Memo parse(String text) {
      try {
        return Json.parse(text, VERSION, VERSION, Memo.class);
      } catch (IOException e) {
        return of(new Target("the annotation " + MEMO + " is unreadable", List.of()), false, null);
      }
    }
  }

  static NodeMarks of(Node node) {
    Map<String, String> annotations = node.getMetadata().getAnnotations();
    String memo = annotations.get(MEMO);
    return new NodeMarks(
        node.getSpec().getTaints().stream().anyMatch(NodeMarks::isOurTaint),
        annotations.containsKey(Names.CORDONED),
        memo == null ? null : Memo.parse(memo));
  }

  static Taint taint() {
    return new TaintBuilder().withKey(Names.TAINT).withEffect(NO_SCHEDULE).build();
  }

  Target target() {
    return memo == null ? Target.NOTHING : memo.target();
  }

  boolean shut() {
    return tainted || cordoned;
  }

  NodePatch patch(Node node) {
    NodeMarks now = of(node);
    NodePatch patch = new NodePatch(node);
    patch.annotate(MEMO, memo == null ? null : Json.compact(memo));
    patch.annotate(Names.CORDONED, cordoned ? "true" : null);
    if (tainted != now.tainted) {
      List<Taint> taints = new ArrayList<>(node.getSpec().getTaints());
      taints.removeIf(NodeMarks::isOurTaint);
      if (tainted) {
        taints.add(taint());
      }
      patch.taints(taints);
    }
    if (cordoned || now.cordoned) {
      patch.cordon(cordoned);
    }
    if (now.cordoned && !cordoned) {
      // It tells of our cordon, and would make the Operator leave its next one for good.
      patch.annotate(DriverUpgrade.FOUND_CORDONED, null);
    }
    return patch;
  }

  private static boolean isOurTaint(Taint taint) {
    return Names.TAINT.equals(taint.getKey()) && NO_SCHEDULE.equals(taint.getEffect());
  }
}
