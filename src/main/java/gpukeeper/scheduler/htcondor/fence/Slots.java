package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.scheduler.htcondor.ClassAd;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What one run of the startd says of its slots that have GPUs. */
record Slots(long pid, List<ClassAd> ads) {
  private static final Pattern REFUSED = Pattern.compile(FenceFile.MARK + "[^\"]*");

  List<String> offline() {
    return ClassAd.union(ads).ids("OfflineGPUs");
  }

  /** The first way in which the slots differ from the file, if there is any. */
  Optional<String> disagreement(FenceFile file) {
    Set<String> wanted = file.cards().isEmpty() ? Set.of() : Set.of(file.refused());
    for (ClassAd slot : ads) {
      Set<String> shown =
          REFUSED
              .matcher(slot.raw("Start"))
              .results()
              .map(MatchResult::group)
              .collect(Collectors.toSet());
      // While it drains, a slot has the START that condor_drain gave it.
      if (!shown.equals(wanted) && !slot.raw("Draining").equals("true")) {
        return Optional.of(
            "START of "
                + slot.raw("Name")
                + (shown.isEmpty() ? " lacks the fence" : " has an old fence"));
      }
    }
    FenceFile.Binding binding = file.binding();
    Set<String> online = new TreeSet<>(binding == null ? Set.of() : binding.ids());
    offline().forEach(online::remove);
    return online.isEmpty()
        ? Optional.empty()
        : Optional.of("OfflineGPUs lacks " + String.join(", ", online));
  }
}
