package gpukeeper.scheduler.slurm.doctor;

import gpukeeper.doctor.DoctorReport;
import gpukeeper.enforce.Orders;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.scheduler.slurm.fence.FencePolicy;
import gpukeeper.scheduler.slurm.fence.GpuOccupancy;
import gpukeeper.scheduler.slurm.fence.Placeholder;
import gpukeeper.scheduler.slurm.fence.Planner;
import gpukeeper.scheduler.slurm.fence.Preconditions;
import gpukeeper.scheduler.slurm.fence.Snapshot;
import gpukeeper.scheduler.slurm.fence.Step;
import gpukeeper.scheduler.slurm.fence.Target;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.util.List;

/** Whether a live fence can be placed, and whether the one that is due stands. */
final class FenceChecks {
  private static final String PARTITION = "slurm-partition";
  private static final String FENCE = "slurm-fence";
  private static final String ENFORCE =
      "Run `gpukeeper enforce --scheduler slurm` as root. To keep it so, set enforce.scheduler and"
          + " enable gpukeeper-enforce.service.";

  private final FencePolicy policy;
  private final DoctorReport report;

  FenceChecks(FencePolicy policy, DoctorReport report) {
    this.policy = policy;
    this.report = report;
  }

  void examinePreconditions(Controller controller, SlurmNode node) {
    Preconditions preconditions = Preconditions.read(controller, policy, node);
    if (policy.heal().enabled() && !preconditions.canReboot()) {
      report.broken(
          "slurm-heal",
          "slurm.heal is on, but Slurm has no way to reboot a node.",
          "Set RebootProgram in slurm.conf, for example to /usr/sbin/reboot.");
    }
    if (policy.wholeNode()) {
      report.ok(PARTITION, "None is needed, since slurm.fence is drain.");
      return;
    }
    int before = report.steps().size();
    for (Preconditions.Obstacle obstacle : preconditions.obstacles()) {
      report.broken(
          PARTITION,
          "A bad GPU would drain the whole node, as " + obstacle.finding() + ".",
          obstacle.fix());
    }
    if (controller.partitions().stream()
        .anyMatch(it -> it.name().equals(policy.partition()) && it.get("RootOnly").equals("NO"))) {
      report.broken(
          PARTITION,
          "Any user can jump the queue through partition " + policy.partition() + ".",
          "Give it RootOnly=YES.");
    }
    if (preconditions.outrankedBy() != null) {
      report.note(
          PARTITION,
          ("The queue of partition %s is not behind the placeholders. Only a free GPU can be"
                  + " fenced live; for a busy one the node is drained.")
              .formatted(preconditions.outrankedBy()),
          "Unless you use preempt/partition_prio, give %s the highest PriorityTier."
              .formatted(policy.partition()));
    }
    if (preconditions.obstacles().isEmpty()) {
      examineSubmission(controller, node);
    }
    if (report.steps().size() == before) {
      report.ok(PARTITION, "Partition " + policy.partition() + " is fit for placeholders.");
    }
  }

  /** A submit filter or a limit shows only to a job, which Slurm tries without queueing it. */
  private void examineSubmission(Controller controller, SlurmNode node) {
    if (!"root".equals(System.getProperty("user.name"))) {
      report.note(
          PARTITION, "Whether Slurm accepts a placeholder was not tried.", "Run this as root.");
      return;
    }
    for (SlurmNode.GpuType type : node.types()) {
      Program.Result answer =
          controller.attempt(Placeholder.trial(policy, node.name(), type.name()));
      // That is its answer for a node that is out of service, and comes after the filter's.
      if (answer.exitCode() != 0 && !answer.errors().contains("Requested node")) {
        report.broken(
            PARTITION,
            "A bad GPU would drain the whole node, as Slurm refuses the placeholders: %s."
                .formatted(Text.oneLine(answer.errors(), 300)),
            "Let root's jobs in partition %s pass your submit filter and limits, or set slurm.account and slurm.qos."
                .formatted(policy.partition()));
        return;
      }
    }
  }

  void examineEnforcement(boolean on, boolean hasRun) {
    if (!on) {
      report.note(
          FENCE,
          "Enforcement is off: a GPU that fails is not fenced, and no job is evicted.",
          ENFORCE);
    } else if (!hasRun) {
      report.note(FENCE, "No pass of enforce has run since the boot.", ENFORCE);
    }
    if (!policy.evict()) {
      report.note(
          "slurm-evict",
          "enforce.evict is off: a job whose card fails keeps it to its end or its time limit, can"
              + " start more work on it, and holds up healing.",
          "Set enforce.evict to true to requeue such jobs.");
    }
  }

  void examineFence(Target target, Snapshot look) {
    GpuOccupancy occupancy = new GpuOccupancy(target, look);
    List<Step> due = Planner.plan(policy, target, Orders.NONE, look, null).steps();
    String state = String.join(" ", occupancy.describe());
    boolean exposed =
        !occupancy.unprotected().isEmpty() || due.stream().anyMatch(Step.Drain.class::isInstance);
    if (look.node().outOfService()) {
      boolean forHealing = policy.heal().enabled() && !target.verdicts().fenced().isEmpty();
      boolean over = !forHealing && due.stream().anyMatch(Step.Resume.class::isInstance);
      report.note(
          FENCE, "The node takes no jobs: " + look.node().reason() + ".", over ? ENFORCE : null);
    } else if (exposed) {
      report.broken(
          FENCE,
          ("The fence is not in place, so jobs can get a bad GPU. " + state).strip(),
          ENFORCE);
    } else if (due.stream().anyMatch(Step.Cancel.class::isInstance)) {
      report.note(FENCE, ("Some placeholders are no longer needed. " + state).strip(), ENFORCE);
    } else {
      report.ok(FENCE, state.isEmpty() ? "No GPU needs one." : state);
      if (!state.isEmpty()) {
        report.note(
            FENCE,
            "No job that needs the whole node can start here while placeholders run.",
            "If the card stays out, use the permanent fence of `gpukeeper setup slurm --exclude`.");
      }
    }
  }
}
