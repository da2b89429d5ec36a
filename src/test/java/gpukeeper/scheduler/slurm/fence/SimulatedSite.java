package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.health.detect.Rules;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Cards;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.testing.SimulatedClock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The real pass for Slurm, on a node whose {@code gres.conf} lists the device files in order. No
 * reset helps.
 */
public final class SimulatedSite {
  public static final int REBOOTS_A_DAY = 2;

  private final SimulatedSlurm slurm;
  private final GresConf conf;
  private final FencePolicy policy;
  private final Path healFile;

  public SimulatedSite(
      int gpus,
      SimulatedClock clock,
      Path healFile,
      boolean heals,
      boolean wholeNode,
      int rebootsADay) {
    slurm = new SimulatedSlurm(gpus, clock);
    this.healFile = healFile;
    conf = Cards.conf(IntStream.range(0, gpus).boxed().toList());
    HealPolicy heal = new HealPolicy(heals, rebootsADay, List.of("true"), Rules.DEFAULTS);
    policy =
        new FencePolicy(wholeNode, "gpukeeper", null, null, Duration.ofSeconds(1), false, heal);
  }

  /** Returns whether the pass lived to its end. With -1 it is not killed. */
  public boolean enforce(NodeVerdicts verdicts, Journal journal, int killAfterHalfSteps) {
    slurm.killAfter = killAfterHalfSteps;
    slurm.applied.clear();
    Target target = new Target(verdicts, CardIndices.of(conf, true, verdicts.gpus()));
    try {
      new SimulatedHealer(slurm, policy, target, healFile).run(journal);
      return true;
    } catch (SimulatedSlurm.Killed killed) {
      return false;
    } finally {
      slurm.killAfter = -1;
    }
  }

  /** From now on a job that starts on one of these device files fails the test. */
  public void forbid(Set<Integer> minors) {
    slurm.promised.clear();
    slurm.promised.addAll(minors);
  }

  /** Some jobs end, and more than enough are queued to take every GPU that can be had. */
  public void churn(Random random) {
    boolean all = random.nextBoolean();
    slurm.queued = random.nextInt(3) == 0 ? 0 : 20;
    List.copyOf(slurm.users).stream()
        .filter(job -> all || random.nextBoolean())
        .forEach(slurm::end);
    slurm.schedule();
    slurm.queued = 0;
  }

  public boolean wantsRestart() {
    return slurm.restartDue;
  }

  /** Whatever ran is gone. */
  public void nodeRestarts() {
    slurm.users.clear();
    slurm.ours.removeIf(job -> !job.pending());
    slurm.comeBack();
    slurm.schedule();
  }

  public void drain(String reason) {
    slurm.drain(reason);
  }

  public void resume() {
    slurm.restartDue = false;
    slurm.resume();
  }

  /** Null while the node is in service. */
  public String drainReason() {
    return slurm.flags.contains("DRAIN") ? slurm.reason : null;
  }

  /** The device files that placeholders hold or wait for. */
  public Set<Integer> held() {
    return Target.kept(slurm.ours);
  }
}
