package gpukeeper.scheduler.slurm.fence;

import gpukeeper.api.RunFolder;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.scheduler.slurm.Controller;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes Slurm agree with the verdicts: by placeholders where it can, and else by a drain. */
public final class SlurmFence implements SchedulerFence {
  /**
   * The installation as a pass needs it.
   *
   * @param sysRoot the prefix of the host's {@code /proc}
   */
  public record Setup(
      FencePolicy policy,
      Path healFile,
      RunFolder runFolder,
      Path sysRoot,
      Map<String, String> environment) {}

  private final Setup setup;

  public SlurmFence(Setup setup) {
    this.setup = setup;
  }

  @Override
  public void enforce(NodeVerdicts verdicts, Orders orders, Actions actions, Journal journal) {
    Controller controller = new Controller(actions, setup.environment());
    controller.ping();
    String name = controller.nodeName();
    Optional<FenceRecord> last = FenceRecord.read(setup.runFolder(), verdicts.boot());
    // A look loads every job and every node, which a large cluster cannot give each node each
    // minute.
    if (last.filter(FenceRecord::idle).isPresent()
        && verdicts.failure().isEmpty()
        && verdicts.fenced().isEmpty()
        && new JobMarks(setup.runFolder()).read(JobMarks.Mark.STRANDED).isEmpty()
        && !controller.mayBearOurTag(name)) {
      if (!actions.dryRun()) {
        String published = Guard.published(setup.runFolder(), verdicts);
        new FenceRecord(
                verdicts.boot(), published, "", setup.policy().evict(), false, List.of(), true)
            .write(setup.runFolder());
      }
      actions.note(Planner.nothingFenced(name, verdicts));
      return;
    }
    Observer observer = new Observer(setup, actions, controller, name, verdicts);
    LiveCluster cluster = new LiveCluster(setup, actions, controller, name, observer);
    Target target = observer.target;
    if (!actions.dryRun()) {
      new SlurmReconciler(setup.policy(), target, cluster, journal).run().forEach(actions::note);
      return;
    }
    Plan plan = Planner.plan(setup.policy(), target, cluster.look(), null);
    plan.steps().forEach(cluster::apply);
    if (plan.steps().isEmpty()) {
      plan.notes().forEach(actions::note);
    }
    if (plan.ifItStays() != null) {
      actions.note(
          "Then it would scancel the placeholders that got no fenced GPU, or drain the node if none"
              + " gets one.");
    }
  }

  @Override
  public HealPolicy healPolicy() {
    return HealPolicy.OFF;
  }

  @Override
  public Standing look(NodeVerdicts verdicts, Actions actions) {
    return Standing.FREE;
  }

  @Override
  public void reboot(Actions actions) {}
}
