package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.scheduler.slurm.SlurmNode.GpuType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.ToIntFunction;

/** Which placeholders to queue, to prolong and to cancel, in that order. */
final class PlaceholderPlan {
  private final Snapshot look;
  private final SlurmNode node;
  private final GpuOccupancy occupancy;
  private final String why;
  private final Set<SlurmJob> keep = new HashSet<>();
  private final List<Step> steps = new ArrayList<>();

  PlaceholderPlan(Snapshot look, GpuOccupancy occupancy, String why) {
    this.look = look;
    this.node = look.node();
    this.occupancy = occupancy;
    this.why = why;
  }

  List<Step> inService() {
    keep.addAll(occupancy.holders.values());
    keep.addAll(occupancy.tenants.values());
    if (!occupancy.open.isEmpty()) {
      // A spare that went now would only hand its GPU to the next placeholder.
      keep.addAll(look.ours());
      // One that finds no GPU of its type holds up those of the other types.
      boolean oneType = node.types().size() == 1;
      queue(Placeholder.AT_ONCE, type -> oneType ? type.count() - started().size() : type.free());
    }
    if (!look.hooks().scriptless()) {
      occupancy.tenantIds().forEach(tenant -> queue(tenant, GpuType::count));
    }
    occupancy.holders.values().stream()
        .filter(job -> job.terms().limited())
        .forEach(job -> steps.add(new Step.Prolong(job.id())));
    return cancellingTheRest();
  }

  /**
   * Running placeholders would only block a reboot or an administrator who waits for the node to
   * empty. Queued ones take their place, and win the GPUs on any resume. A bare allocation cannot
   * wait without its {@code salloc}, so there the guard stands in.
   */
  List<Step> outOfService() {
    if (look.hooks().scriptless()) {
      return cancellingTheRest();
    }
    if (!occupancy.open.isEmpty()
        || started().stream().anyMatch(it -> !Collections.disjoint(it.gpus(), occupancy.wanted))) {
      queue(Placeholder.AT_ONCE, GpuType::count);
    }
    occupancy.tenantIds().stream()
        .filter(tenant -> started().stream().noneMatch(job -> job.id() == tenant))
        .forEach(tenant -> queue(tenant, GpuType::count));
    return cancellingTheRest();
  }

  List<Step> cancellingTheRest() {
    List<Long> surplus =
        look.ours().stream()
            .filter(job -> !keep.contains(job))
            .sorted(Comparator.comparing(job -> !job.pending()))
            .map(SlurmJob::id)
            .toList();
    if (!surplus.isEmpty()) {
      steps.add(new Step.Cancel(surplus));
    }
    return steps;
  }

  private List<SlurmJob> started() {
    return look.ours().stream().filter(job -> !job.pending()).toList();
  }

  private void queue(long after, ToIntFunction<GpuType> count) {
    List<SlurmJob> queued = occupancy.queued(after);
    keep.addAll(queued);
    for (GpuType type : node.types()) {
      long have =
          queued.stream()
              .filter(job -> node.types().size() == 1 || job.terms().gpuType().equals(type.name()))
              .count();
      for (; have < count.applyAsInt(type); have++) {
        steps.add(
            new Step.Submit(
                new Placeholder(occupancy.wanted, after), type.name(), node.gpus(), why));
      }
    }
  }
}
