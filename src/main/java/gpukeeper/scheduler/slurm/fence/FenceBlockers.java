package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import java.util.Collections;
import java.util.Optional;

/** Why placeholders cannot be trusted to keep jobs off the fenced GPUs. */
final class FenceBlockers {
  // These mark a drain whose cause no look can see the end of. Each try would open the GPUs again.
  private static final String UNTIL_RESUMED = "mend that, then resume the node";
  private static final String UNTIL_EMPTY = "it is tried again when the node is empty";

  static final String LOST_PLACEHOLDERS =
      "the placeholders end, are rewritten or never get it: " + UNTIL_RESUMED;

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
    if (node.drainedByUs() && node.reason().contains(LOST_PLACEHOLDERS)) {
      return Optional.of(LOST_PLACEHOLDERS);
    }
    return look.terms().obstacles().stream().map(Preconditions.Obstacle::finding).findFirst();
  }

  /** Why the node must not be in service. */
  Optional<String> toService() {
    return target.fenced().stream()
        .flatMap(gpu -> target.cards().doubtAbout(gpu).stream())
        .findFirst()
        .or(this::toQueueing)
        .or(() -> occupancy.wanted.isEmpty() ? Optional.empty() : ofTheMoment());
  }

  private Optional<String> ofTheMoment() {
    if (node.rebooting()) {
      return Optional.of("placeholders would block the reboot that was asked for");
    }
    if (!Collections.disjoint(occupancy.open, node.sharded())) {
      return Optional.of("jobs still have shards of it");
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

  /** Whether placeholders are sure to get the GPU at the moment when this job ends. */
  private Optional<String> toHandover(SlurmJob tenant) {
    if (tenant.spansNodes()) {
      return Optional.of(
          "job " + tenant.id() + " would free it here before it ends on its other nodes");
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
    return Optional.ofNullable(look.terms().outrankedBy())
        .map(rival -> "the queue of partition " + rival + " could get it first");
  }

  /** Why placeholders that had their time have not started. */
  String afterWaiting() {
    String late = "the placeholders did not start in time";
    return occupancy.queued(Placeholder.AT_ONCE).stream()
        .filter(job -> !node.completing() && !job.waitsFor().matches("None|Priority"))
        .findFirst()
        .map(job -> job.waitsFor().equals("Resources") ? late + ": " + UNTIL_EMPTY : refusal(job))
        .orElse(late);
  }

  /** Whether an earlier pass found something that still forbids another try. */
  boolean remembered() {
    return node.drainedByUs()
        && (node.reason().contains(UNTIL_RESUMED)
            || (node.reason().contains(UNTIL_EMPTY) && !node.state().contains("IDLE")));
  }

  private static String refusal(SlurmJob job) {
    return "Slurm does not start the placeholders (" + job.waitsFor() + "): " + UNTIL_RESUMED;
  }
}
