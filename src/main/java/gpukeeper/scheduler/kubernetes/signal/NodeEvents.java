package gpukeeper.scheduler.kubernetes.signal;

import static gpukeeper.health.LedgerRecord.NODE;
import static gpukeeper.scheduler.kubernetes.signal.Events.Type.NORMAL;
import static gpukeeper.scheduler.kubernetes.signal.Events.Type.WARNING;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.kubernetes.signal.Events.News;
import gpukeeper.scheduler.kubernetes.signal.Told.Kind;
import gpukeeper.scheduler.kubernetes.signal.Told.Subject;
import io.fabric8.kubernetes.api.model.Node;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the node is told. Nothing ends because a verdict is missing. */
record NodeEvents(Events events, Node node, CardText text) {
  static final String TAINTED_FOR = "The whole node is kept from new pods: ";

  void tell(NodeVerdicts limited, @Nullable String taintedFor) {
    NodeVerdicts verdicts = limited.withholding(false);
    ofNode(verdicts, taintedFor);
    for (GpuVerdict gpu : verdicts.gpus()) {
      Subject failed = new Subject(Kind.FAILED, gpu.id(), "");
      if (gpu.failed()) {
        events.begin(failed, node, new News(WARNING, "GpuFailed", text.describe(gpu)));
      } else if (gpu.health().works()) {
        events.forget(failed);
      }
    }
    for (GpuVerdict gpu : limited.gpus()) {
      Subject fenced = new Subject(Kind.FENCED, gpu.id(), "");
      if (gpu.fenced()) {
        String message = text.title(gpu) + " is kept from new pods. " + CardText.why(gpu);
        events.begin(fenced, node, new News(gpu.failed() ? WARNING : NORMAL, "GpuFenced", message));
      } else if (events.has(fenced) && gpu.cleared() && taintedFor == null) {
        String message = text.title(gpu) + " is no longer fenced.";
        events.end(fenced, node, new News(NORMAL, "GpuBackInService", message));
      }
    }
    if (verdicts.allKnown()) {
      // A card that was replaced is gone, and one that is back has no victims.
      events.told().stream()
          .filter(it -> !it.card().equals(NODE))
          .filter(
              it ->
                  verdicts.gpu(it.card()).isEmpty()
                      || (!it.pod().isEmpty() && verdicts.mayLift(it.card())))
          .forEach(events::forget);
    }
  }

  private void ofNode(NodeVerdicts verdicts, @Nullable String taintedFor) {
    Subject failed = new Subject(Kind.FAILED, NODE, "");
    Optional<Cause> failure = verdicts.causes().stream().filter(Cause::isFailure).findFirst();
    if (failure.isPresent()) {
      events.begin(
          failed, node, new News(WARNING, "GpuNodeFailed", CardText.sentence(failure.get())));
    } else if (verdicts.allKnown()) {
      events.end(failed, node, new News(NORMAL, "GpuNodeRecovered", "The node's fault is over."));
    }
    Subject tainted = new Subject(Kind.TAINTED, NODE, "");
    if (taintedFor != null) {
      String message = TAINTED_FOR + taintedFor;
      events.begin(tainted, node, new News(WARNING, "GpuNodeTainted", message));
    } else {
      events.end(tainted, node, new News(NORMAL, "GpuNodeUntainted", "The node takes pods again."));
    }
  }
}
