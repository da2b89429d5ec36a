package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.Orders;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lets a pass requeue a job only in the node's turn, which it asks for no sooner than that. */
final class Evictions {
  private final Orders orders;
  private @Nullable String barred;

  Evictions(Orders orders) {
    this.orders = orders;
  }

  boolean allow(Step step) {
    if (step instanceof Step.Requeue && barred == null) {
      barred = orders.evictionBarred().get().orElse(null);
    }
    return !(step instanceof Step.Requeue) || barred == null;
  }

  Stream<String> notes(Plan plan) {
    return plan.steps().stream()
        .filter(step -> barred != null && step instanceof Step.Requeue)
        .map(Step.Requeue.class::cast)
        .map(step -> "The eviction of job %d waits, as %s.".formatted(step.job(), barred));
  }
}
