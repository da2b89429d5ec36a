package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.host.ProcessTable;
import gpukeeper.scheduler.htcondor.Slot;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Sends the jobs that hold a failed card back to their queues.
 *
 * @param verdictsChanged cuts the grace short, since a new fence must not wait for it
 * @param barred takes the node's turn, or says why it must wait
 */
record Eviction(
    Actions actions,
    FenceCommands commands,
    FenceHistory history,
    Duration grace,
    BooleanSupplier verdictsChanged,
    Supplier<Optional<String>> barred) {
  /** The site's retirement and vacate times are for jobs that can still do something. */
  static final Duration GRACE = Duration.ofSeconds(10);

  /** A job that breaks each card it gets must not go on through the pool. */
  private static final int MOST_STARTS = 5;

  private static final Duration POLL = Duration.ofMillis(300);

  /** For when the fence stands, or else the job could come straight back. */
  void run(FencedGpus held, Slots slots) {
    List<Slot> going = new ArrayList<>();
    for (Slot slot : slots.withGpus().filter(slot -> !slot.job().isEmpty()).toList()) {
      if (held.failedCardsOf(slot).isEmpty()) {
        continue;
      }
      if (isKilled(slot)) {
        actions.note(title(slot) + " was killed and has not ended. It may be stuck in the driver.");
        continue;
      }
      RunningJob.in(slot, slots.pid(), new ProcessTable(Path.of("/")))
          .flatMap(this::whyItStays)
          .ifPresentOrElse(
              why -> actions.note(title(slot) + " holds a failed GPU. It stays, since " + why),
              () -> going.add(slot));
    }
    if (going.isEmpty()) {
      return;
    }
    Optional<String> wait = barred.get();
    if (wait.isPresent()) {
      going.forEach(
          slot ->
              actions.note(
                  title(slot) + " holds a failed GPU. Its eviction waits, as " + wait.get() + "."));
      return;
    }
    vacate(going, false);
    if (actions.dryRun()) {
      going.forEach(slot -> actions.note(title(slot) + " would be evicted."));
      return;
    }
    List<Slot> left = awaitEnd(going, verdictsChanged);
    if (!left.isEmpty()) {
      vacate(left, true);
      left = awaitEnd(left, () -> false);
    }
    going.removeAll(left);
    for (Slot slot : going) {
      actions.note(title(slot) + " held a failed GPU, and was evicted.");
      held.failedCardsOf(slot).forEach(card -> history.recordEviction(card, title(slot)));
    }
    if (!left.isEmpty()) {
      throw new EnforceException(
          title(left.get(0)) + " holds a failed GPU, and the startd does not evict it.",
          "See the StartLog, and that ALLOW_ADMINISTRATOR lets this node's root in.");
    }
  }

  private Optional<String> whyItStays(RunningJob job) {
    if (!job.hasProcess()) {
      return Optional.of("its program has ended or not begun.");
    }
    Optional<JobAd> ad = JobAd.of(job);
    if (ad.filter(it -> it.starts() >= MOST_STARTS).isPresent()) {
      return Optional.of("it has had " + MOST_STARTS + " starts, and may be what breaks its GPUs.");
    }
    return ad.filter(it -> !commands.isRequeued(it)).map(it -> "it may not be run a second time.");
  }

  private void vacate(List<Slot> slots, boolean fast) {
    try {
      commands.vacate(constraint(slots), fast);
    } catch (EnforceException e) {
      // The command also fails if the jobs have just ended.
      if (!claimed(slots).isEmpty()) {
        throw e;
      }
    }
  }

  /** Returns those that are still claimed after the grace. */
  private List<Slot> awaitEnd(List<Slot> slots, BooleanSupplier hurry) {
    long deadline = System.nanoTime() + grace.toNanos();
    List<Slot> left = claimed(slots);
    while (!left.isEmpty() && System.nanoTime() - deadline < 0 && !hurry.getAsBoolean()) {
      Threads.pause(POLL);
      left = claimed(left);
    }
    return left;
  }

  /** Also with no job: on 25.14 one that ends as it retires leaves a claim that keeps the GPU. */
  private List<Slot> claimed(List<Slot> slots) {
    List<String> names =
        commands.slotsWhere(constraint(slots)).stream()
            .filter(slot -> slot.ad().string("State").matches("Claimed|Preempting"))
            .filter(slot -> !isKilled(slot))
            .map(Slot::name)
            .toList();
    return slots.stream().filter(slot -> names.contains(slot.name())).toList();
  }

  /** The name alone may have passed to a new slot, with a sound GPU. */
  private static String constraint(List<Slot> slots) {
    return slots.stream()
        .map(
            slot ->
                "Name == %s && AssignedGPUs == %s"
                    .formatted(slot.ad().raw("Name"), slot.ad().raw("AssignedGPUs")))
        .collect(Collectors.joining(" || "));
  }

  private static boolean isKilled(Slot slot) {
    return slot.ad().string("Activity").equals("Killing");
  }

  private static String title(Slot slot) {
    return Text.oneLine("Job " + slot.job() + " in " + slot.name(), 200);
  }
}
