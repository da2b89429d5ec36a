package gpukeeper.scheduler.slurm.fence;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.brake.Brake;
import gpukeeper.enforce.heal.Care;
import gpukeeper.enforce.heal.HealFile;
import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.enforce.heal.HealRecord;
import gpukeeper.enforce.heal.Healer;
import gpukeeper.enforce.heal.Task;
import gpukeeper.health.TestResult;
import gpukeeper.testing.Unchecked;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The real healer and the real passes on a simulated Slurm. No card waits for a test. */
final class SimulatedHealer implements SchedulerFence, Care {
  /** Whether a reset of that card works. */
  Predicate<String> resets = card -> false;

  Brake brake = Brake.NONE;
  Cluster cluster;

  /** Those of the last pass. */
  List<String> notes = List.of();

  private final SimulatedSlurm slurm;
  private final FencePolicy policy;
  private final Target target;
  private final Path healFile;

  SimulatedHealer(SimulatedSlurm slurm, FencePolicy policy, Target target, Path healFile) {
    this.slurm = slurm;
    this.policy = policy;
    this.target = target;
    this.healFile = healFile;
    cluster = slurm;
    slurm.verdicts = target.verdicts();
  }

  /** As {@code enforce} does. It ends after a reset, since the verdicts are then old. */
  void run(Journal journal) {
    Actions actions = new Actions(false, this::told);
    Healer healer =
        new Healer("slurm", this, brake, this, new HealFile(healFile), slurm::now, actions);
    for (Task task : healer.pass(target.verdicts(), journal)) {
      healer.take(task, target.verdicts().boot(), journal, Runnable::run);
      if (task instanceof Task.CollectEvidence) {
        healer.pass(target.verdicts(), journal);
      }
      return;
    }
  }

  private void told(Actions.Step step) {
    slurm.dieIfDue();
    if (step.kind() == Actions.Kind.RUN) {
      restart(false);
    }
  }

  private void restart(boolean reboot) {
    assertThat(Unchecked.io(() -> HealRecord.read(healFile)).spent()).as("paid").isNotEmpty();
    slurm.restart(reboot);
  }

  @Override
  public void enforce(NodeVerdicts verdicts, Orders orders, Actions actions, Journal journal) {
    notes = new SlurmReconciler(policy, target, orders, cluster, journal).run();
  }

  @Override
  public HealPolicy healPolicy() {
    return policy.heal();
  }

  @Override
  public Standing look(NodeVerdicts verdicts, Actions actions) {
    return NodeStanding.of(target, cluster.look());
  }

  @Override
  public void reboot(NodeVerdicts verdicts, Actions actions) {
    slurm.dieIfDue();
    restart(true);
    slurm.dieIfDue();
  }

  @Override
  public List<String> resetGroup(String card) {
    return List.of(card);
  }

  @Override
  public Optional<String> whyBusy(String card) {
    return Optional.empty();
  }

  @Override
  public void awaitTest(String card, String why) {
    slurm.dieIfDue();
  }

  @Override
  public Optional<String> reset(String card) {
    slurm.assertKeptFromJobs(target.cards().indices().getOrDefault(card, List.of()));
    return resets.test(card) ? Optional.empty() : Optional.of("The driver refused.");
  }

  @Override
  public void waiveTest(String card, String why) {
    throw new AssertionError("No test was awaited.");
  }

  @Override
  public TestResult test(String card) {
    throw new AssertionError("No test was awaited.");
  }

  @Override
  public String collectEvidence() {
    return "Saved.";
  }
}
