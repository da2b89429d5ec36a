package gpukeeper.slurm.doctor;

import gpukeeper.doctor.Checkup;
import gpukeeper.doctor.Patient;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.host.Program;
import gpukeeper.slurm.CardIndices;
import gpukeeper.slurm.Controller;
import gpukeeper.slurm.GresConf;
import gpukeeper.slurm.SlurmNode;
import gpukeeper.slurm.fence.LiveCluster;
import gpukeeper.slurm.fence.SlurmFence;
import gpukeeper.slurm.fence.Target;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** Slurm's part of the chain: the controller, the node's GPUs, the fence, and the job hooks. */
public final class SlurmDoctor implements SchedulerDoctor {
  private final SlurmFence.Setup setup;

  public SlurmDoctor(SlurmFence.Setup setup) {
    this.setup = setup;
  }

  @Override
  public String name() {
    return "slurm";
  }

  /** Its programs alone are also found on the nodes of other schedulers. */
  @Override
  public boolean installed() {
    return Program.onPath("scontrol").isPresent()
        && Files.exists(GresConf.find(setup.environment()));
  }

  @Override
  public void examine(Patient patient, Checkup checkup) {
    try {
      examineChain(patient, checkup);
    } catch (EnforceException e) {
      // Each of these messages ends with a sentence that gives the remedy.
      String message = Objects.requireNonNull(e.getMessage());
      int fix = message.lastIndexOf(". ") + 1;
      checkup.broken("slurm", message.substring(0, fix), message.substring(fix).strip());
    }
  }

  private void examineChain(Patient patient, Checkup checkup) {
    Actions actions = new Actions(true, step -> checkup.note("slurm-heal", step.text(), null));
    Controller controller = new Controller(actions, setup.environment());
    controller.ping();
    SlurmNode node = controller.node(controller.nodeName());
    checkup.ok("slurm", "The controller answers, and knows this node as " + node.name() + ".");
    Path conf = GresConf.find(setup.environment());
    FenceChecks fence = new FenceChecks(setup.policy(), checkup);
    if (patient.node().ready() && !patient.node().gpus().isEmpty()) {
      NodeVerdicts verdicts = NodeVerdicts.of(patient.node());
      new GresChecks(checkup).examine(conf, node, verdicts.gpus());
      Target target = new Target(verdicts, CardIndices.read(conf, node.name(), verdicts.gpus()));
      fence.examineTerms(controller, node);
      fence.examineFence(
          target, new LiveCluster(setup, actions, controller, node.name(), target).look());
    } else {
      fence.examineTerms(controller, node);
    }
    new HookChecks(patient, checkup).examine(conf);
  }
}
