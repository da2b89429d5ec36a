package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.scheduler.slurm.Slurmd;
import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The real Slurm. */
final class LiveCluster implements Cluster {
  private static final Duration SALLOC_TAKES = Duration.ofMillis(100);
  private static final Duration HEALTH_CHECK_DEADLINE = Duration.ofMinutes(1);
  private static final Duration REBOOT_DEADLINE = Duration.ofMinutes(1);

  private final FencePolicy policy;
  private final Actions actions;
  private final Controller controller;
  private final String name;
  private final Observer observer;

  LiveCluster(
      FencePolicy policy, Actions actions, Controller controller, String name, Observer observer) {
    this.policy = policy;
    this.actions = actions;
    this.controller = controller;
    this.name = name;
    this.observer = observer;
  }

  @Override
  public Snapshot look() {
    return observer.look();
  }

  @Override
  public boolean apply(Step step) {
    if (step instanceof Step.Drain drain) {
      if (!checkOnceMore().drainedByUs()) {
        observer.forgetFailedEpilogs();
      }
      update("state=drain", "reason=" + drain.reason());
    } else if (step instanceof Step.HandOver handOver) {
      checkOnceMore();
      update("state=drain", "reason=" + handOver.reason());
    } else if (step instanceof Step.Resume) {
      if (checkOnceMore().completing() || observer.anEpilogHasFailed()) {
        return false;
      }
      update("state=resume");
    } else if (step instanceof Step.Comment comment) {
      update("comment=" + comment.text());
    } else if (step instanceof Step.CheckHealth check) {
      // It may call ours, which would wait for this very pass.
      actions.change(
          List.of("env", "SLURMD_NODENAME=" + name, "WITHIN_GPUKEEPER=1", check.program()),
          HEALTH_CHECK_DEADLINE,
          "");
    } else if (step instanceof Step.Submit submit && observer.scriptless()) {
      controller.change(submit.placeholder().salloc(policy, name, submit));
      pause(SALLOC_TAKES);
    } else if (step instanceof Step.Submit submit) {
      controller.change(
          submit.placeholder().sbatch(policy, name, submit, job -> observer.presence(job).name()));
    } else if (step instanceof Step.Wake wake) {
      controller.change(List.of("scontrol", "update", "jobid=" + wake.job(), "dependency="));
    } else if (step instanceof Step.Prolong prolong) {
      controller.change(
          List.of("scontrol", "update", "jobid=" + prolong.job(), "timelimit=UNLIMITED"));
    } else if (step instanceof Step.Requeue requeue) {
      // Without Incomplete, a job that has just ended well would run again.
      controller.change(
          List.of("scontrol", "requeue", "Incomplete", observer.presence(requeue.job()).whole()));
    } else if (step instanceof Step.Release release) {
      controller
          .heldAtLaunch(release.job())
          .ifPresent(job -> controller.change(List.of("scontrol", "release", job)));
      observer.released(release.job());
    } else if (step instanceof Step.Cancel cancel) {
      observer.willCancel(cancel.jobs());
      // A spare may have left by itself, which --quiet does not hold against us.
      List<String> words = new ArrayList<>(List.of("scancel", "--quiet"));
      cancel.jobs().forEach(job -> words.add(job.toString()));
      controller.change(words);
    } else if (step instanceof Step.MakeDevice device) {
      String words = "mknod --mode=%o %s c %d %d";
      controller.change(
          List.of(
              words
                  .formatted(device.mode(), device.file(), device.major(), device.minor())
                  .split(" ")));
    }
    return true;
  }

  /** Slurm has slurmd run the RebootProgram, and only if it takes the last reboot as done. */
  void reboot() {
    SlurmNode node = checkOnceMore();
    if (!node.drainedByUs()) {
      throw new EnforceException(
          "Our drain of " + name + " ended during this pass, so it was not rebooted.",
          "The next pass goes on from there.");
    }
    Map<String, String> config = controller.config();
    String program = config.getOrDefault("RebootProgram", "");
    boolean runsHere =
        program.startsWith("/")
            && !config.getOrDefault("SlurmctldParameters", "").contains("reboot_from_controller");
    if (runsHere && (node.rebootIssued() || !Slurmd.listens(node.port()))) {
      actions.change(List.of("sh", "-c", program), REBOOT_DEADLINE, "Check the RebootProgram.");
      observer.asksForReboot(true);
    } else {
      observer.asksForReboot(false);
      // Without nextstate=RESUME, which would resume before any check, and past anyone's drain.
      controller.change(List.of("scontrol", "reboot", name));
    }
  }

  /** Seconds of other commands may lie between the look and a step that cannot be taken back. */
  private SlurmNode checkOnceMore() {
    SlurmNode node = controller.node(name);
    if (node.outOfService() && !node.drainedByUs() && !observer.isOurDoing(node)) {
      throw new EnforceException(
          "Someone else took "
              + name
              + " out of service during this pass, so it was left as it is.",
          "The next pass goes on from there.");
    }
    return node;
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
}
