package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Startd;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One pass: look at the startd, bring the file up to date, reconfigure, and look again. */
record CondorReconciler(
    NodeVerdicts verdicts,
    Actions actions,
    FenceHistory history,
    FenceCommands commands,
    Path path) {
  /** A startd takes in the START of a slot type only at the second reconfiguration. */
  private static final int MOST_RECONFIGURATIONS = 3;

  private static final Duration SETTLING = Duration.ofMillis(500);

  void run() {
    Path addressFile = Path.of(commands.value(Startd.ADDRESS_FILE));
    for (int done = 0; ; done++) {
      Slots slots = look(addressFile);
      FencedGpus held = fencedGpus(slots == null ? List.of() : slots.ads());
      FenceFile file = held.fileFor(slots);
      boolean changed = install(file);
      Optional<String> differs = slots == null ? Optional.empty() : slots.disagreement(file);
      if (slots == null || (!changed && differs.isEmpty())) {
        conclude(held, file, slots);
        return;
      }
      if (done == MOST_RECONFIGURATIONS) {
        throw notInEffect(differs.orElse("the startd keeps changing"));
      }
      commands.reconfigure();
      if (actions.dryRun()) {
        conclude(held, file, slots);
        return;
      }
      Threads.pause(SETTLING.multipliedBy((long) done * done));
    }
  }

  /** Null if no startd runs. One that hangs finds the new fences when it is restarted. */
  private @Nullable Slots look(Path addressFile) {
    try {
      return commands.slots(addressFile);
    } catch (EnforceException silent) {
      NavigableMap<String, NavigableSet<String>> cards = fencedGpus(List.of()).cards();
      if (!FenceFile.cardsIn(read()).keySet().containsAll(cards.keySet())) {
        install(new FenceFile(cards, null));
      }
      throw silent;
    }
  }

  private FencedGpus fencedGpus(List<ClassAd> ads) {
    return new FencedGpus(verdicts, FenceFile.cardsIn(read()), ads, history::forgotten);
  }

  private String read() {
    try {
      return new String(SafeFiles.read(path), StandardCharsets.UTF_8);
    } catch (NoSuchFileException noFence) {
      return "";
    } catch (IOException e) {
      throw new EnforceException(
          "Cannot read the fence's file ("
              + SafeFiles.explain(e)
              + "). Remove it, or run as root.");
    }
  }

  /** Returns whether the file changed. */
  private boolean install(FenceFile file) {
    String text = file.text(file.cards().isEmpty() ? List.of() : commands.overrides());
    if (text.equals(read())) {
      return false;
    }
    if (text.isEmpty()) {
      actions.remove(path);
    } else {
      actions.write(path, text, commands::check);
    }
    return true;
  }

  private void conclude(FencedGpus held, FenceFile file, @Nullable Slots slots) {
    if (slots == null) {
      checkFilesAlone(file);
      actions.note("No startd is running. The next one starts with these fences.");
    }
    for (String card : held.cards().keySet()) {
      actions.note(standing(card, held, slots != null));
    }
    if (held.cards().isEmpty()) {
      actions.note("No GPU is fenced.");
    }
    if (slots != null && !actions.dryRun()) {
      noteWhatNeedsARestart(held, slots);
    }
    history.record(held, verdicts);
    if (!held.idsWithoutEvidence().isEmpty()) {
      throw new EnforceException(
          "The slot's ad does not say which cards "
              + String.join(", ", held.idsWithoutEvidence())
              + " are, so every GPU with such an id is refused. Add -properties to the"
              + " condor_gpu_discovery in MACHINE_RESOURCE_INVENTORY_GPUs, and restart the"
              + " startd.");
    }
    if (!held.idsInDoubt().isEmpty()) {
      throw new EnforceException(
          "Cannot tell whether "
              + String.join(", ", held.idsInDoubt())
              + " belong to a fenced card, because other cards do not answer either. They are"
              + " still in the pool. See `gpukeeper status`, and quarantine the silent cards.");
    }
  }

  private void checkFilesAlone(FenceFile file) {
    if (!actions.dryRun()
        && !file.cards().isEmpty()
        && !commands.value(FenceFile.START).contains(file.refused())) {
      throw notInEffect("START lacks the fence");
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
    if (held.isGone(card)) {
      return line + " If it is gone for good, run `gpukeeper forget " + GpuRef.shortId(card) + "`.";
    }
    return gpu.filter(GpuVerdict::fenced).isPresent()
        ? line
        : line + " Its fence stays until it is seen to work.";
  }

  /** A startd looks for GPUs only when it starts, and keeps what was offline then. */
  private void noteWhatNeedsARestart(FencedGpus held, Slots slots) {
    List<String> missing = new ArrayList<>();
    for (String card : history.standing()) {
      if (verdicts.mayLift(card) && held.idsOf(card).isEmpty()) {
        missing.add(GpuRef.shortId(card));
      }
    }
    List<String> stuck = new ArrayList<>(slots.offline());
    stuck.removeAll(held.allIds());
    if (!stuck.isEmpty()) {
      stuck.removeAll(ClassAd.items(commands.value(FenceFile.OFFLINE)));
    }
    missing.addAll(stuck);
    if (!missing.isEmpty()) {
      actions.note(
          "The startd began without "
              + String.join(", ", missing)
              + ", and takes in a GPU only when it starts. To have it back, run `condor_restart"
              + " -peaceful -daemon startd`, which lets running jobs finish.");
    }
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
