package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.SlurmJob;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Who sits on each of the GPUs that are to be held. */
public final class GpuOccupancy {
  final SortedSet<Integer> wanted;

  /** Placeholders that will stay. */
  final Map<Integer, SlurmJob> holders = new TreeMap<>();

  /** Jobs that will leave: a user's, a spare of an earlier fence, or one that a reboot killed. */
  final Map<Integer, SlurmJob> tenants = new TreeMap<>();

  /** Those that the next job could get. */
  final SortedSet<Integer> open = new TreeSet<>();

  private final List<SlurmJob> ours;
  private final HookState hooks;

  public GpuOccupancy(Target target, Snapshot look) {
    ours = look.ours();
    hooks = look.hooks();
    wanted = target.indices(Target.kept(ours));
    for (int index : wanted) {
      Stream.concat(ours.stream(), look.others().stream())
          .filter(job -> job.gpus().contains(index))
          .findFirst()
          .ifPresentOrElse(
              job -> (stays(job, index, look) ? holders : tenants).put(index, job),
              () -> open.add(index));
    }
  }

  /** The controller hears of a reboot only when slurmd is back, and frees the GPUs at once. */
  private static boolean stays(SlurmJob job, int index, Snapshot look) {
    return look.ours().contains(job)
        && Placeholder.of(job.comment()).keeps().contains(index)
        && !job.start().isBefore(look.boot().time());
  }

  List<SlurmJob> queued(long after) {
    Placeholder purpose = new Placeholder(wanted, after);
    return ours.stream()
        .filter(job -> job.terms().batch() != hooks.scriptless())
        .filter(job -> job.pending() && Placeholder.of(job.comment()).equals(purpose))
        .toList();
  }

  List<Long> tenantIds() {
    return tenants.values().stream().map(SlurmJob::id).distinct().toList();
  }

  /** The indices that no placeholder holds, or waits for. */
  public Set<Integer> unprotected() {
    Set<Integer> indices = new TreeSet<>(open);
    tenants.forEach(
        (index, job) -> {
          if (!awaited(job)) {
            indices.add(index);
          }
        });
    return indices;
  }

  /** Where none can be queued, the guard shuts the node as the job ends. */
  private boolean awaited(SlurmJob tenant) {
    return hooks.scriptless() ? hooks.programs().guard() : !queued(tenant.id()).isEmpty();
  }

  /** One line for each index. */
  public List<String> describe() {
    return wanted.stream().map(index -> "Slurm's GPU " + index + " " + state(index)).toList();
  }

  private String state(int index) {
    SlurmJob holder = holders.get(index);
    SlurmJob tenant = tenants.get(index);
    if (holder != null) {
      return "is held by placeholder " + holder.id() + ".";
    }
    if (tenant == null) {
      return queued(Placeholder.AT_ONCE).isEmpty() ? "is not held." : "has placeholders queued.";
    }
    String next = awaited(tenant) ? ". A placeholder takes it when that ends." : ".";
    return "is still in use by job " + tenant.id() + next;
  }
}
