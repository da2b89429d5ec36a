package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one run of the startd says of its first slot, and those with GPUs or partitionable. */
record Slots(long pid, List<ClassAd> ads) {
  private static final Pattern REFUSED = Pattern.compile(Slot.FENCE_MARK + "[^\"]*");
  private static final Pattern EXTENDED =
      Pattern.compile("\\((.*)\\) && \\(+PartitionableSlot =\\?= true .*" + REFUSED + ".*");

  Stream<Slot> withGpus() {
    return ads.stream().map(Slot::new).filter(Slot::hasGpus);
  }

  Optional<Instant> began() {
    return ProcessHandle.of(pid).flatMap(process -> process.info().startInstant());
  }

  List<String> offline() {
    return ClassAd.union(ads).ids("OfflineGPUs");
  }

  /** False also if the startd has no cron job for the daemon's snapshot. */
  boolean snapshotLags(NodeVerdicts verdicts) {
    ClassAd machine = ClassAd.union(ads);
    Set<String> fenced =
        verdicts.fenced().stream()
            .filter(gpu -> gpu.ref().uuid() != null)
            .map(gpu -> GpuRef.shortId(gpu.id()))
            .collect(Collectors.toSet());
    boolean failed =
        verdicts.failure().isPresent()
            || verdicts.byRule().withheld()
            || verdicts.gpus().stream().anyMatch(gpu -> gpu.failed() && !gpu.quarantined());
    String health = machine.string("GpuStatsHealth");
    return !health.isEmpty()
        && (health.equals("failed") != failed
            || !fenced.equals(Set.copyOf(machine.ids("GpuStatsFenced"))));
  }

  /**
   * The slots' {@link Slot#LIMITS} without the fence. Empty unless one expression can stand for
   * that of every slot, as it cannot with a consumption policy.
   */
  String limits() {
    List<String> all =
        ads.stream()
            .map(ad -> withoutFence(ad.raw(Slot.LIMITS)))
            .filter(limits -> !limits.isEmpty())
            .distinct()
            .toList();
    return all.size() == 1 && !all.get(0).matches("(?is).*(Consumption|[$\\\\]|" + REFUSED + ").*")
        ? all.get(0)
        : "";
  }

  private static String withoutFence(String limits) {
    Matcher extended = EXTENDED.matcher(limits);
    return extended.matches() ? withoutFence(extended.group(1)) : limits;
  }

  /** The first way in which the slots differ from the file, if there is any. */
  Optional<String> disagreement(FenceFile file) {
    Set<String> wanted = file.isEmpty() ? Set.of() : Set.of(file.refused());
    for (Slot slot : withGpus().filter(slot -> !slot.takesNoJob()).toList()) {
      Set<String> start = fencesIn(Slot.fenceIn(slot.ad().raw("Start")));
      // While it drains, a slot has the START that condor_drain gave it.
      if (!slot.isDraining() && start.isEmpty() && !wanted.isEmpty()) {
        return Optional.of(
            "START of "
                + slot.name()
                + (slot.ad().raw("Start").contains(Slot.FENCE_MARK)
                    ? " lets a job past the fence"
                    : " lacks the fence"));
      }
      if (!wanted.containsAll(fencesIn(slot.policy()))) {
        return Optional.of(slot.name() + " has an old fence");
      }
    }
    if (!file.drain().stands()
        && ads.stream().anyMatch(ad -> new Slot(ad).policy().contains(Slot.DRAIN_MARK))) {
      return Optional.of("the slots have an old drain");
    }
    Set<String> online = new TreeSet<>();
    withGpus().forEach(slot -> online.addAll(slot.gpuIds()));
    online.retainAll(file.offline());
    offline().forEach(online::remove);
    return online.isEmpty()
        ? Optional.empty()
        : Optional.of("OfflineGPUs lacks " + String.join(", ", online));
  }

  /** The slots in which a job could still get what the file refuses. */
  List<Slot> open(FenceFile file) {
    return withGpus()
        .filter(slot -> !slot.takesNoJob() && !fencesIn(slot.fence()).contains(file.refused()))
        .filter(
            slot ->
                (file.shut() && slot.gpuIds().isEmpty())
                    || slot.gpuIds().stream()
                        .filter(id -> file.shut() || file.offline().contains(id))
                        .anyMatch(id -> !slot.isPartitionable() || !offline().contains(id)))
        .toList();
  }

  private static Set<String> fencesIn(String policy) {
    return REFUSED.matcher(policy).results().map(MatchResult::group).collect(Collectors.toSet());
  }
}
