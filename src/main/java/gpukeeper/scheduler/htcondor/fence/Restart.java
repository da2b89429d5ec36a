package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.LedgerRecord;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * A startd looks for GPUs only when it starts, and keeps what was offline then. So a card that it
 * began without needs a restart, which lets the running jobs finish and starts none meanwhile.
 *
 * @param allowed whether to restart it, and not only say so
 * @param barred asks the brake
 */
record Restart(
    NodeVerdicts verdicts,
    Actions actions,
    FenceHistory history,
    FenceCommands commands,
    boolean allowed,
    Supplier<Optional<String>> barred) {
  /** Only for a fence that ended in this startd's time, so that one restart is all that it gets. */
  void ifNeeded(FencedGpus held, Slots slots, boolean drains) {
    List<String> stuck = new ArrayList<>(slots.offline());
    stuck.removeAll(held.allIds());
    if (!stuck.isEmpty()) {
      stuck.removeAll(ClassAd.items(commands.value(FenceFile.OFFLINE)));
    }
    List<String> lacking =
        verdicts.gpus().stream()
            .filter(GpuVerdict::cleared)
            .map(GpuVerdict::id)
            .filter(card -> stuck.containsAll(held.idsOf(card)))
            .toList();
    Set<String> back =
        lacking.isEmpty() ? Set.of() : history.liftedSince(slots.began().orElse(Instant.MAX));
    List<String> missing = new ArrayList<>(stuck);
    List<String> returned =
        lacking.stream()
            .filter(card -> back.contains(card) || back.contains(LedgerRecord.NODE))
            .toList();
    returned.stream()
        .filter(card -> held.idsOf(card).isEmpty())
        .forEach(card -> missing.add(GpuRef.shortId(card)));
    if (missing.isEmpty()) {
      return;
    }
    String why =
        "The startd began without %s, and takes in a GPU only when it starts."
            .formatted(String.join(", ", missing));
    if (commands.whyOff(true).isPresent()) {
      actions.note(why + " It is on its way down.");
    } else if (allowed && !returned.isEmpty() && !drains && isFree(held)) {
      commands.restartPeacefully();
      actions.note(why + " It restarts when its jobs have ended.");
      history.recordRestart(why);
    } else {
      actions.note(
          why
              + " To have it back, run `condor_restart -peaceful -daemon startd`, which lets"
              + " running jobs finish.");
    }
  }

  /** A restart would end someone else's drain, and wait for good for a job on a failed card. */
  private boolean isFree(FencedGpus held) {
    List<Slot> slots = commands.allSlots();
    return new Occupancy(verdicts, held, slots).theirs().isEmpty()
        && slots.stream().filter(Slot::isOccupied).allMatch(it -> held.failedCardsOf(it).isEmpty())
        && barred.get().isEmpty();
  }
}
