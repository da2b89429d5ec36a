package gpukeeper.slurm.doctor;

import gpukeeper.doctor.Checkup;
import gpukeeper.slurm.Controller;
import gpukeeper.slurm.SlurmNode;
import gpukeeper.slurm.fence.FencePolicy;
import gpukeeper.slurm.fence.Planner;
import gpukeeper.slurm.fence.Seats;
import gpukeeper.slurm.fence.Snapshot;
import gpukeeper.slurm.fence.Step;
import gpukeeper.slurm.fence.Target;
import gpukeeper.slurm.fence.Terms;
import java.util.List;

/** Whether a live fence can be placed, and whether the one that is due stands. */
final class FenceChecks {
  private static final String PARTITION = "slurm-partition";
  private static final String FENCE = "slurm-fence";
  private static final String ENFORCE =
      "Run `gpukeeper enforce --scheduler slurm` as root. To keep it so, set enforce.scheduler and"
          + " enable gpukeeper-enforce.service.";

  private final FencePolicy policy;
  private final Checkup checkup;

  FenceChecks(FencePolicy policy, Checkup checkup) {
    this.policy = policy;
    this.checkup = checkup;
  }

  void examineTerms(Controller controller, SlurmNode node) {
    Terms terms = Terms.read(controller, policy, node);
    if (policy.heal().enabled() && !terms.canReboot()) {
      checkup.broken(
          "slurm-heal",
          "slurm.heal is on, but Slurm has no way to reboot a node.",
          "Set RebootProgram in slurm.conf, for example to /usr/sbin/reboot.");
    }
    if (policy.wholeNode()) {
      checkup.ok(PARTITION, "None is needed, since slurm.fence is drain.");
      return;
    }
    int before = checkup.steps().size();
    for (Terms.Obstacle obstacle : terms.obstacles()) {
      checkup.broken(
          PARTITION,
          "A bad GPU would drain the whole node, as " + obstacle.finding() + ".",
          obstacle.fix());
    }
    if (controller.partitions().stream()
        .anyMatch(it -> it.name().equals(policy.partition()) && it.get("RootOnly").equals("NO"))) {
      checkup.broken(
          PARTITION,
          "Any user can jump the queue through partition " + policy.partition() + ".",
          "Give it RootOnly=YES.");
    }
    if (terms.outrankedBy() != null) {
      checkup.note(
          PARTITION,
          ("The queue of partition %s is not behind the placeholders. Only a free GPU can be"
                  + " fenced live; for a busy one the node is drained.")
              .formatted(terms.outrankedBy()),
          "Unless you use preempt/partition_prio, give %s the highest PriorityTier."
              .formatted(policy.partition()));
    }
    if (checkup.steps().size() == before) {
      checkup.ok(PARTITION, "Partition " + policy.partition() + " is fit for placeholders.");
    }
  }

  void examineFence(Target target, Snapshot look) {
    Seats seats = new Seats(target, look);
    List<Step> due = Planner.plan(policy, target, look, null).steps();
    String state = String.join(" ", seats.describe());
    boolean exposed =
        !seats.unprotected().isEmpty() || due.stream().anyMatch(Step.Drain.class::isInstance);
    if (look.node().outOfService()) {
      boolean over = due.stream().anyMatch(Step.Resume.class::isInstance);
      checkup.note(
          FENCE, "The node takes no jobs: " + look.node().reason() + ".", over ? ENFORCE : null);
    } else if (exposed) {
      checkup.broken(
          FENCE,
          ("The fence is not in place, so jobs can get a bad GPU. " + state).strip(),
          ENFORCE);
    } else if (due.stream().anyMatch(Step.Cancel.class::isInstance)) {
      checkup.note(FENCE, ("Some placeholders are no longer needed. " + state).strip(), ENFORCE);
    } else {
      checkup.ok(FENCE, state.isEmpty() ? "No GPU needs one." : state);
    }
  }
}
