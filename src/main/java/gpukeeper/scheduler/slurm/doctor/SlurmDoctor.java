package gpukeeper.scheduler.slurm.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.Detection;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.Hooks;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.scheduler.slurm.fence.FenceRecord;
import gpukeeper.scheduler.slurm.fence.Observer;
import gpukeeper.scheduler.slurm.fence.SlurmFence;
import gpukeeper.util.Program;
import java.nio.file.Files;
import java.nio.file.Path;

/** Slurm's part of the chain: the controller, the node's GPUs, the fence, and the job hooks. */
public final class SlurmDoctor implements SchedulerDoctor {
  private final SlurmFence.Setup setup;

  public SlurmDoctor(SlurmFence.Setup setup) {
    this.setup = setup;
  }

  /** Its programs alone are also found on the nodes of other schedulers. */
  @Override
  public boolean installed() {
    return Program.onPath("scontrol").isPresent()
        && Files.exists(GresConf.find(setup.environment()));
  }

  @Override
  public void examine(DoctorContext context, DoctorReport report) {
    try {
      examineChain(context, report);
    } catch (EnforceException e) {
      report.broken("slurm", e.problem, e.remedy);
    }
  }

  private void examineChain(DoctorContext context, DoctorReport report) {
    Actions actions = new Actions(true, step -> {});
    Controller controller = new Controller(actions, setup.environment());
    controller.ping();
    SlurmNode node = controller.node(controller.nodeName());
    report.ok("slurm", "The controller answers, and knows this node as " + node.name() + ".");
    Path conf = GresConf.find(setup.environment());
    FenceChecks fence = new FenceChecks(setup.policy(), report);
    if (context.node().ready() && !context.node().gpus().isEmpty()) {
      NodeVerdicts verdicts = NodeVerdicts.of(context.node());
      Detection detection = Detection.of(conf, context.runFolder().path(), controller);
      new GresChecks(report).examine(conf, detection, node, verdicts.gpus());
      fence.examinePreconditions(controller, node);
      Observer observer = new Observer(setup, actions, controller, node.name(), verdicts);
      fence.examineFence(observer.target, observer.look());
    } else {
      fence.examinePreconditions(controller, node);
    }
    fence.examineEnforcement(
        context.enforced().equals("slurm") || Hooks.readOrNone(conf).ourHealthCheck(),
        FenceRecord.read(context.runFolder(), context.node().boot()).isPresent());
    new HookChecks(context, report).examine(conf, controller);
  }
}
