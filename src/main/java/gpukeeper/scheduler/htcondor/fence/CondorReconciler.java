package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import gpukeeper.util.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One pass: look at the startd, bring the file up to date, reconfigure, and look again.
 *
 * @param eviction null unless it is enabled
 */
record CondorReconciler(
    NodeVerdicts verdicts,
    Drain drain,
    Actions actions,
    FenceHistory history,
    FenceCommands commands,
    Path path,
    @Nullable Eviction eviction,
    Restart restart) {
  /** A startd takes in the START of a slot type only at the second reconfiguration. */
  private static final int MOST_RECONFIGURATIONS = 3;

  /** Few, since the fence waits for them, and a stopped daemon's snapshot never comes. */
  private static final int SNAPSHOT_LOOKS = 4;

  private static final Duration SETTLING = Duration.ofMillis(500);

  void run() {
    // A malformed configuration is named before anything is changed.
    commands.addressFile();
    for (int done = 0; ; done++) {
      Slots slots = look();
      FencedGpus held = fencedGpus(slots == null ? List.of() : slots.ads());
      FenceFile file = fileFor(held, slots);
      boolean changed = install(file, slots != null && slots.snapshotLags(verdicts));
      if (slots == null) {
        checkFilesAlone(file);
        actions.note("No startd is running. The next one starts with these fences.");
        noteWhyItMayNotStart();
        conclude(held, file, null);
        return;
      }
      Optional<String> differs = slots.disagreement(file);
      List<Slot> open = open(slots, file);
      changed |= done == 0 && showsOtherWords(slots, file);
      if (!changed && differs.isEmpty() && open.isEmpty()) {
        conclude(held, file, slots);
        return;
      }
      if (!changed && differs.isPresent() && open.isEmpty() && done >= 2) {
        conclude(held, file, slots);
        throw notInEffect(differs.get() + ", though no slot gives out a fenced GPU for now");
      }
      if (done == MOST_RECONFIGURATIONS) {
        throw differs.isEmpty() && !open.isEmpty()
            ? stillOpen(open.get(0))
            : notInEffect(differs.orElse("the startd keeps changing"));
      }
      commands.reconfigure();
      if (actions.dryRun()) {
        conclude(held, file, slots);
        return;
      }
      Threads.pause(SETTLING.multipliedBy((long) done * done));
    }
  }

  /**
   * A drain ends only in sight of a startd. Else one that comes up after a reboot would take jobs
   * before a pass could tell that the next remedy is due.
   */
  private FenceFile fileFor(FencedGpus held, @Nullable Slots slots) {
    String text = read();
    FenceFile file = held.fileFor(slots, FenceFile.isShut(text));
    Drain before = Drain.in(new ClassAd(text));
    boolean kept = slots == null && before.stands() && !drain.stands() && !file.isEmpty();
    return file.with(kept ? before : drain);
  }

  private List<Slot> open(Slots slots, FenceFile file) {
    List<Slot> open = new ArrayList<>(slots.open(file));
    if (file.drain().stands()) {
      commands.allSlots().stream()
          .filter(slot -> !slot.takesNoJob() && !slot.hasOurDrain())
          .forEach(open::add);
    }
    return open;
  }

  /** As after a pass that was killed. Where the site's STARTD_ATTRS wins, they never show. */
  private boolean showsOtherWords(Slots slots, FenceFile file) {
    return !slots.ads().isEmpty()
        && !Drain.in(ClassAd.union(slots.ads())).equals(file.drain())
        && (file.drain().equals(Drain.NONE)
            || ClassAd.items(commands.value("STARTD_ATTRS")).contains(Drain.ADVICE));
  }

  private void noteWhyItMayNotStart() {
    if (verdicts.fenced().stream().anyMatch(gpu -> !gpu.ref().isListed())
        && commands.whyOff(false).isEmpty()) {
      actions.note(
          "If the StartLog says \"Ran out of system resources\", its slots ask for a GPU that is"
              + " gone. To use the others, lower NUM_SLOTS_TYPE_<N> or the GPUs of SLOT_TYPE_<N>,"
              + " and run `condor_restart -daemon startd`.");
    }
  }

  /** Null if no startd runs. One that hangs finds the new fences when it is restarted. */
  private @Nullable Slots look() {
    String text = read();
    try {
      return Drain.in(new ClassAd(text)).stands() ? commands.slotsOfDrained() : commands.slots();
    } catch (EnforceException silent) {
      FenceFile file = fileFor(fencedGpus(List.of()), null);
      if (!FenceFile.cardsIn(text).keySet().containsAll(file.cards().keySet())
          || (file.shut() && !FenceFile.isShut(text))) {
        install(file, false);
      }
      throw silent;
    }
  }

  private FencedGpus fencedGpus(List<ClassAd> ads) {
    return new FencedGpus(verdicts, FenceFile.cardsIn(read()), ads, history::forgotten);
  }

  private String read() {
    return FenceFile.read(path);
  }

  /** Returns whether the file changed. */
  private boolean install(FenceFile file, boolean snapshotLags) {
    String text = file.text(file.isEmpty() ? List.of() : commands.overrides());
    String before = read();
    if (text.equals(before)) {
      return false;
    }
    if (snapshotLags) {
      if (!file.isEmpty() && !actions.dryRun()) {
        // The prepare hook reads the file itself, so it need not wait for the snapshot.
        actions.write(path, file.guardAddedTo(before), commands::check);
      }
      refreshSnapshot();
    }
    if (text.isEmpty()) {
      actions.remove(path);
    } else {
      actions.write(path, text, commands::check);
    }
    return true;
  }

  /** The cron job answers a reconfiguration, so its news can go out with the fence's update. */
  private void refreshSnapshot() {
    try {
      commands.reconfigure();
      for (int looks = 0; looks < SNAPSHOT_LOOKS && !actions.dryRun(); looks++) {
        Slots slots = commands.slots();
        if (slots == null || !slots.snapshotLags(verdicts)) {
          return;
        }
      }
    } catch (EnforceException e) {
      // The file is written all the same, and the next reconfiguration names the problem.
    }
  }

  private void conclude(FencedGpus held, FenceFile file, @Nullable Slots slots) {
    if (file.shut()) {
      actions.note(
          (actions.dryRun() ? "The node would take no GPU job" : "The node takes no GPU job")
              + verdicts
                  .failure()
                  .map(why -> ": " + why + ".")
                  .orElse(held.doubt().isEmpty() ? " until it is seen to work." : "."));
    }
    for (String card : held.cards().keySet()) {
      actions.note(standing(card, held, slots != null));
    }
    if (file.drain().stands()) {
      actions.note(
          (actions.dryRun() ? "The node would take no new job: " : "The node takes no new job: ")
              + file.drain().reason()
              + ".");
    }
    if (!drain.advice().isEmpty()) {
      actions.note("Healing: " + drain.advice() + ".");
    }
    if (file.isEmpty()) {
      actions.note(
          verdicts.allKnown()
              ? "No GPU is fenced."
              : "No fence stands, and the node's health is not known. See `gpukeeper status`.");
    }
    try {
      history.record(held, file.shut(), verdicts);
      history.recordDrain(file.drain());
      if (slots != null && !actions.dryRun() && !file.shut()) {
        restart.ifNeeded(held, slots, file.drain().stands());
      }
    } finally {
      // A ledger that is full must not keep a job on a failed card.
      if (slots != null && eviction != null) {
        eviction.run(held, slots);
      }
    }
    if (held.doubt().isPresent()) {
      throw new EnforceException("The node takes no GPU job.", held.doubt().get());
    }
  }

  private void checkFilesAlone(FenceFile file) {
    if (!actions.dryRun()
        && !file.isEmpty()
        && !Slot.fenceIn(commands.value(FenceFile.START)).contains(file.refused())) {
      throw notInEffect("START lacks the fence, or lets a job past it");
    }
  }

  private String standing(String card, FencedGpus held, boolean startdRuns) {
    Optional<GpuVerdict> gpu = verdicts.gpu(card);
    List<String> ids = held.idsOf(card);
    String line =
        gpu.map(GpuVerdict::title).orElse(GpuRef.shortId(card))
            + (actions.dryRun() ? " would be" : " is")
            + " out of the pool"
            + (ids.isEmpty() ? "." : " as " + String.join(", ", ids) + ".")
            + (ids.isEmpty() && startdRuns ? " The startd does not list it." : "");
    if (held.isGone(card) && history.neverSaw(card)) {
      return line
          + " This node has no record of it. If it is another node's or gone for good, delete "
          + path
          + " and run enforce again.";
    }
    if (held.isGone(card)) {
      return line + " If it is gone for good, run `gpukeeper forget " + GpuRef.shortId(card) + "`.";
    }
    return gpu.filter(GpuVerdict::fenced).isPresent()
        ? line
        : line + " Its fence stays until it is seen to work.";
  }

  private EnforceException stillOpen(Slot slot) {
    if (!slot.isDraining()) {
      return notInEffect(slot.name() + " still takes jobs");
    }
    return new EnforceException(
        slot.name()
            + (drain.stands() ? " still takes jobs" : " still gives out a fenced GPU")
            + ": the START of its drain, from `condor_drain -start`"
            + " or DEFAULT_DRAINING_START_EXPR, replaces the fence.",
        "Run `condor_drain -cancel`, and drain again with `-start false`.");
  }

  private EnforceException notInEffect(String symptom) {
    return new EnforceException(
        "The fence in "
            + path
            + " is not in effect: "
            + symptom
            + ". `condor_config_val -verbose START "
            + FenceFile.OFFLINE
            + "` names the file that is read last. End that file with `include ifexist : "
            + path
            + "`.");
  }
}
