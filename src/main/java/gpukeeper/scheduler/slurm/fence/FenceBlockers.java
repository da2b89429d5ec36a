package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import java.util.Collections;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** Why placeholders cannot be trusted to keep jobs off the fenced GPUs. */
final class FenceBlockers {

  private static final String NO_ROOM = "too few cores or too little memory is free";

  private final Target target;
  private final Snapshot look;
  private final SlurmNode node;
  private final GpuOccupancy occupancy;

  FenceBlockers(Target target, Snapshot look, GpuOccupancy occupancy) {
    this.target = target;
    this.look = look;
    this.node = look.node();
    this.occupancy = occupancy;
  }

  /** Why none may even be queued. */
  Optional<String> toQueueing() {
    if (occupancy.wanted.isEmpty()) {
      return Optional.empty();
    }
    if (target.cards().size() != node.gpus() || occupancy.wanted.last() >= node.gpus()) {
      return Optional.of(
          "the controller counts %d GPUs and this node's files %d"
              .formatted(node.gpus(), target.cards().size()));
    }
    if (Retry.of(node) == Retry.PLACEHOLDERS_LOST) {
      return Optional.of(Retry.PLACEHOLDERS_LOST.ending);
    }
    return look.preconditions().obstacles().stream()
        .map(Preconditions.Obstacle::finding)
        .findFirst();
  }

  /** Why the node must not be in service. */
  Optional<String> toService() {
    return target
        .doubt()
        .or(this::toQueueing)
        .or(() -> occupancy.wanted.isEmpty() ? Optional.empty() : ofTheMoment());
  }

  private Optional<String> ofTheMoment() {
    if (look.boot().rebooting()) {
      return Optional.of("placeholders would block the reboot that was asked for");
    }
    if (isSharded()) {
      return Optional.of("jobs still have shards of it");
    }
    if (wouldIdle()) {
      return Optional.of("every waiting job needs the whole node, or more GPUs than are left");
    }
    return look.ours().stream()
        .filter(job -> job.pending() && job.waitsFor().matches("(Assoc|QOS|Part|JobHeld|Inv).*"))
        .findFirst()
        .map(FenceBlockers::refusal)
        .or(
            () ->
                occupancy.tenants.values().stream()
                    .flatMap(it -> toHandover(it).stream())
                    .findFirst())
        .or(this::toTaking);
  }

  /** Shards that no job accounts for could be of any GPU. */
  private boolean isSharded() {
    Set<Integer> shards = new HashSet<>();
    look.others().forEach(job -> shards.addAll(job.shards()));
    return !occupancy.open.isEmpty()
        && (shards.size() < node.sharded() || !Collections.disjoint(occupancy.open, shards));
  }

  /**
   * A drain then costs nothing, and {@code sinfo} tells the truth. It must be one that we may end.
   */
  private boolean wouldIdle() {
    int left = node.gpus() - occupancy.wanted.size();
    return look.hooks().programs().showFailedEpilogs()
        && !look.queue().isEmpty()
        && look.queue().stream().allMatch(job -> job.exclusive() || job.gpus() > left);
  }

  /** Whether placeholders are sure to get the GPU at the moment when this job ends. */
  private Optional<String> toHandover(SlurmJob tenant) {
    if (tenant.spansNodes()) {
      return Optional.of(
          "job " + tenant.id() + " would free it here before it ends on its other nodes");
    }
    // A requeue frees the GPU and meets no dependency.
    if ((tenant.terms().requeueable() && !look.hooks().guarded().contains(tenant.id()))
        || (look.hooks().scriptless() && !look.hooks().programs().guard())) {
      return Optional.of("job " + tenant.id() + " has it and runs without our prolog and epilog");
    }
    boolean room = node.freeCores() + tenant.cores() >= node.freeGpus() + tenant.gpus().size();
    return outranked().or(() -> room ? Optional.empty() : Optional.of(NO_ROOM));
  }

  /** A node in service is open already, so trying costs nothing. A resume must be sure. */
  private Optional<String> toTaking() {
    if (occupancy.open.isEmpty()) {
      return Optional.empty();
    }
    long room = Math.min(node.freeCores(), node.freeMegabytes() / Placeholder.MEGABYTES);
    if (room < (node.outOfService() ? node.freeGpus() : 1)) {
      return Optional.of(NO_ROOM);
    }
    return node.outOfService() ? outranked() : Optional.empty();
  }

  private Optional<String> outranked() {
    return Optional.ofNullable(look.preconditions().outrankedBy())
        .map(rival -> "the queue of partition " + rival + " could get it first");
  }

  /** Why placeholders that had their time have not started. */
  String afterWaiting() {
    String late = "the placeholders did not start in time";
    if (node.reserved()) {
      return late + Retry.WHEN_UNRESERVED.ending;
    }
    // Each try opens the GPUs, which only the guard makes harmless.
    boolean guard = look.hooks().programs().guard();
    return occupancy.queued(Placeholder.AT_ONCE).stream()
        .filter(job -> !node.completing() && !job.waitsFor().matches("None|Priority"))
        .findFirst()
        .map(
            job ->
                job.waitsFor().equals("Resources") ? late + Retry.WHEN_EMPTY.ending : refusal(job))
        .orElse(guard ? late : late + Retry.WHEN_RESUMED.ending);
  }

  private static String refusal(SlurmJob job) {
    return "Slurm does not start the placeholders ("
        + job.waitsFor()
        + ")"
        + Retry.WHEN_RESUMED.ending;
  }
}
