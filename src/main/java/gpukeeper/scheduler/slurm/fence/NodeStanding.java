package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Standing;
import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** What healing must know of a {@link Observer#lookClosely close look}. It does no I/O. */
final class NodeStanding {
  private NodeStanding() {}

  static Standing of(Target target, Snapshot look) {
    SlurmNode node = look.node();
    boolean empty =
        node.drainedByUs()
            && !look.occupied()
            && !node.completing()
            && look.ours().stream().allMatch(SlurmJob::pending)
            && look.hooks().failedEpilogs().isEmpty();
    return new Standing(
        ids(target, gpu -> isBusy(target, look, gpu)),
        ids(target, gpu -> !target.cards().inReach(gpu)),
        empty,
        look.boot().rebooting(),
        look.theirs() ? node.reason() : null,
        look.preconditions().canReboot() ? null : "slurm.conf has no RebootProgram");
  }

  private static boolean isBusy(Target target, Snapshot look, GpuVerdict gpu) {
    SlurmNode node = look.node();
    if (!target.cards().inReach(gpu)) {
      return false;
    }
    List<Integer> indices = target.cards().of(gpu);
    // An mps job starts even on a GPU that a placeholder holds.
    if (indices.isEmpty() || target.cards().size() != node.gpus() || node.mps()) {
      return look.occupied() || node.completing();
    }
    Set<Integer> held = new HashSet<>();
    look.ours().forEach(job -> held.addAll(job.gpus()));
    if (held.containsAll(indices)) {
      return false;
    }
    Set<Integer> taken = new HashSet<>(node.used());
    Set<Integer> shards = new HashSet<>();
    taken.removeAll(held);
    look.others().forEach(job -> taken.addAll(job.gpus()));
    look.others().forEach(job -> shards.addAll(job.shards()));
    taken.addAll(shards);
    // Slurm does not tell which GPUs a completing job had, and starts no placeholder beside one.
    return node.completing()
        || shards.size() < node.sharded()
        || !Collections.disjoint(indices, taken);
  }

  private static Set<String> ids(Target target, Predicate<GpuVerdict> which) {
    return target.verdicts().gpus().stream()
        .filter(which)
        .map(GpuVerdict::id)
        .collect(Collectors.toSet());
  }
}
