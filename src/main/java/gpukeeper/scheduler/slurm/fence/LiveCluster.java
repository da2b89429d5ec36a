package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.heal.HealRecord;
import gpukeeper.health.Remedy;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The real Slurm. Every node asks on a timer, so a look asks only what the plan can need. */
public final class LiveCluster implements Cluster {
  private static final Duration POWER_CYCLE_DEADLINE = Duration.ofMinutes(1);

  public final Target target;

  private final SlurmFence.Setup setup;
  private final FencePolicy policy;
  private final Actions actions;
  private final Controller controller;
  private final String name;

  private @Nullable Preconditions preconditions;
  private boolean warned;
  private Map<Long, String> jobNames = Map.of();

  public LiveCluster(
      SlurmFence.Setup setup,
      Actions actions,
      Controller controller,
      String name,
      NodeVerdicts verdicts) {
    this.setup = setup;
    this.policy = setup.policy();
    this.actions = actions;
    this.controller = controller;
    this.name = name;
    Path conf = GresConf.find(setup.environment());
    target = new Target(verdicts, CardIndices.read(conf, name, verdicts.gpus()));
  }

  /** The node comes first, so that a job that starts meanwhile is seen in the queue. */
  @Override
  public Snapshot look() {
    SlurmNode node = controller.node(name);
    List<SlurmJob> ours = controller.rootJobs(Placeholder.jobName(name), name);
    Set<Integer> taken = target.indices(ours);
    boolean concerned = !taken.isEmpty() || !target.fenced().isEmpty();
    if (concerned && preconditions == null) {
      preconditions = Preconditions.read(controller, policy, node);
    }
    taken.retainAll(node.used());
    ours.forEach(job -> taken.removeAll(job.gpus()));
    boolean askQueue = !taken.isEmpty() || (concerned && policy.heal().enabled());
    jobNames = askQueue ? controller.jobNames(name) : Map.of();
    List<Long> others = new ArrayList<>(jobNames.keySet());
    others.removeAll(ours.stream().map(SlurmJob::id).toList());
    return new Snapshot(
        node,
        ours,
        taken.isEmpty() ? List.of() : controller.jobs(name, others),
        !askQueue || !others.isEmpty(),
        preconditions == null ? Preconditions.UNASKED : preconditions,
        policy.heal().enabled() ? healRecord() : HealRecord.EMPTY,
        booted(),
        Instant.now());
  }

  @Override
  public void apply(Step step) {
    if (step instanceof Step.Drain || step instanceof Step.Resume || step instanceof Step.Restart) {
      checkOnceMore(step);
    }
    if (step instanceof Step.Drain drain) {
      update("state=drain", "reason=" + drain.reason());
    } else if (step instanceof Step.Resume) {
      update("state=resume");
    } else if (step instanceof Step.Submit submit) {
      controller.change(
          submit.placeholder().sbatch(policy, name, submit.gpus(), submit.why(), jobNames));
    } else if (step instanceof Step.Cancel cancel) {
      // A spare may have left by itself, which --quiet does not hold against us.
      List<String> words = new ArrayList<>(List.of("scancel", "--quiet"));
      cancel.jobs().forEach(job -> words.add(job.toString()));
      controller.change(words);
    } else if (step instanceof Step.Save save) {
      actions.write(setup.healFile(), save.record().text(), draft -> {});
    } else if (step instanceof Step.Restart restart && restart.remedy() == Remedy.REBOOT) {
      // Without nextstate=RESUME, which would resume before any check, and past anyone's drain.
      controller.change(List.of("scontrol", "reboot", name));
    } else if (step instanceof Step.Restart) {
      actions.change(
          policy.heal().powerCycle(), POWER_CYCLE_DEADLINE, "Check slurm.power-cycle-command.");
    }
  }

  /** Seconds of other commands may lie between the look and a step that cannot be taken back. */
  private void checkOnceMore(Step step) {
    SlurmNode node = controller.node(name);
    if (node.outOfService() && !node.drainedByUs()) {
      throw new EnforceException(
          "Someone else took "
              + name
              + " out of service during this pass, so it was left as it is.",
          "The next pass goes on from there.");
    }
    if (step instanceof Step.Restart restart
        && restart.remedy() != Remedy.REBOOT
        && node.completing()) {
      throw new EnforceException(
          "A job is still completing on " + name + ", so the power was not cut.",
          "Power cycle the node by hand once it is empty.");
    }
  }

  @Override
  public void pause(Duration time) {
    Threads.pause(time);
  }

  private void update(String... settings) {
    List<String> words = new ArrayList<>(List.of("scontrol", "update", "nodename=" + name));
    words.addAll(List.of(settings));
    controller.change(words);
  }

  private @Nullable HealRecord healRecord() {
    try {
      return HealRecord.read(setup.healFile());
    } catch (IOException e) {
      if (!warned) {
        warned = true;
        actions.note(
            "Cannot read %s (%s). Remove it to start the reboot budget afresh."
                .formatted(setup.healFile(), SafeFiles.explain(e)));
      }
      return null;
    }
  }

  private Instant booted() {
    try {
      String seconds = Files.readString(setup.sysRoot().resolve("proc/uptime")).split("\\.", -1)[0];
      return Instant.now().minusSeconds(Integer.parseInt(seconds));
    } catch (IOException | NumberFormatException unknown) {
      return Instant.EPOCH;
    }
  }
}
