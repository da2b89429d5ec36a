package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.scheduler.htcondor.GpuIds;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What one run of the startd says of its slots that have GPUs.
 *
 * @param ads as {@code condor_status -long} prints them
 */
record Slots(long pid, String ads) {
  private static final Pattern REFUSED = Pattern.compile(FenceFile.MARK + "[^\"]*");

  List<String> offline() {
    return GpuIds.split(attribute(ads, "OfflineGPUs"));
  }

  /** The first way in which the slots differ from the file, if there is any. */
  Optional<String> disagreement(FenceFile file) {
    Set<String> wanted = file.cards().isEmpty() ? Set.of() : Set.of(file.refused());
    for (String slot : slots()) {
      Set<String> shown =
          REFUSED
              .matcher(attribute(slot, "Start"))
              .results()
              .map(MatchResult::group)
              .collect(Collectors.toSet());
      // While it drains, a slot has the START that condor_drain gave it.
      if (!shown.equals(wanted) && !attribute(slot, "Draining").equals("true")) {
        return Optional.of(
            "START of "
                + attribute(slot, "Name")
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

  private List<String> slots() {
    return Arrays.stream(ads.split("\n\n", -1)).filter(slot -> !slot.isBlank()).toList();
  }

  private static String attribute(String ad, String name) {
    Matcher line = Pattern.compile("(?im)^" + name + " = (.*)$").matcher(ad);
    return line.find() ? line.group(1) : "";
  }
}
