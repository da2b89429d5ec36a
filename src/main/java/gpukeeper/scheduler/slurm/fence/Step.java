package gpukeeper.scheduler.slurm.fence;

import java.util.List;

/** One thing that a plan asks for. */
public sealed interface Step {
  /** Drains the node, or changes the reason of our drain. */
  record Drain(String reason) implements Step {}

  /** Gives our drain a reason that is not ours, so that only an administrator ends it. */
  record HandOver(String reason) implements Step {}

  /** Runs the site's health check, which must pass. */
  record CheckHealth(String program) implements Step {}

  /** Sets the node's comment, or clears it. */
  record Comment(String text) implements Step {}

  /** Ends our drain. */
  record Resume() implements Step {}

  /** Queues one placeholder. */
  record Submit(Placeholder placeholder, String type, int gpus, String why) implements Step {}

  /** Has Slurm schedule, by an update of a queued placeholder that changes nothing. */
  record Wake(long job) implements Step {}

  /** Lifts a placeholder's time limit. */
  record Prolong(long job) implements Step {}

  /** Undoes the hold that Slurm put on a job which the guard turned back. */
  record Release(long job) implements Step {}

  /** Evicts a job from a failed card. */
  record Requeue(long job, String card) implements Step {}

  /** Cancels placeholders. The pending ones come first, or they would take what the others free. */
  record Cancel(List<Long> jobs) implements Step {}

  /** Makes the device file of a card that is gone, without which slurmd does not start. */
  record MakeDevice(String file, int mode, long major, int minor) implements Step {}

  /** What follows is safe only after a fresh look. It is there for a dry run to show. */
  record LookAgain() implements Step {}
}
