package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Conjunction;
import gpukeeper.scheduler.htcondor.fence.CondorFence;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the line that throws away what gpukeeper adds to START, also before there is a fence whose
 * absence would show in the slots.
 *
 * @param sources in the order in which HTCondor opens them
 * @param knobs has {@code LOCAL_CONFIG_DIR} and {@code LOCAL_CONFIG_FILE}
 */
record ConfigOrder(List<Source> sources, ClassAd knobs) {
  record Source(File file, String text) {}

  /**
   * A line after which a knob's earlier value no longer binds.
   *
   * @param loosens whether it keeps that value, as {@code ($(START)) || X} does
   */
  record Reset(File file, String knob, boolean loosens) {
    String deed() {
      return loosens ? "lets a job past the earlier " + knob : "sets " + knob + " afresh";
    }
  }

  private static final Pattern ASSIGNMENT =
      Pattern.compile(
          "(?i)((?:STARTD\\.)?(?:SLOT_TYPE_\\d+_)?(START|OFFLINE_MACHINE_RESOURCE_GPUs))\\s*=(.*)");
  private static final Pattern POLICY =
      Pattern.compile("(?i)use\\s+POLICY\\s*:.*\\b(Always_Run_Jobs|(UWCS_)?Desktop)\\b.*");
  private static final String CLAUSE = "PowerOrCoolingFault";

  /** The chosen file, else ours in the last folder. */
  Optional<File> fenceFile(@Nullable File chosen) {
    return Optional.ofNullable(chosen)
        .or(
            () ->
                folders().stream()
                    .reduce((earlier, later) -> later)
                    .map(folder -> new File(folder, CondorFence.FILE_NAME)));
  }

  Optional<Reset> afterFence(File fence) {
    List<Source> all = new ArrayList<>(sources);
    all.removeIf(source -> source.file().equals(fence));
    if (folders().contains(fence.getParentFile())) {
      all.add(placeOf(fence, all), new Source(fence, "include : " + fence));
    }
    return resetAfter(
        all, line -> line.matches("(?i)include\\b.*") && line.endsWith(fence.getName()));
  }

  /** After the line that {@code setup htcondor --start-clause} prints. */
  Optional<Reset> afterStartClause() {
    return resetAfter(sources, line -> ASSIGNMENT.matcher(line).matches() && line.contains(CLAUSE))
        .filter(reset -> reset.knob().endsWith("START"));
  }

  private int placeOf(File fence, List<Source> all) {
    int place = 0;
    for (int i = 0; i < all.size(); i++) {
      File file = all.get(i).file();
      boolean isEarlier =
          fence.getParentFile().equals(file.getParentFile())
              ? file.getName().compareTo(fence.getName()) < 0
              : folders().contains(file.getParentFile());
      place = isEarlier ? i + 1 : place;
    }
    return place;
  }

  private Optional<Reset> resetAfter(List<Source> all, Predicate<String> isOurs) {
    boolean seen = false;
    Optional<Reset> reset = Optional.empty();
    for (Source source : all) {
      for (String line : source.text().replace("\\\n", " ").lines().map(String::strip).toList()) {
        if (isOurs.test(line)) {
          seen = true;
          reset = Optional.empty();
        } else if (seen && reset.isEmpty() && isInOrder(source.file())) {
          reset = resetBy(line, source.file());
        }
      }
    }
    return reset;
  }

  /** The list does not say at which line of its parent an included file is read. */
  private boolean isInOrder(File file) {
    return folders().contains(file.getParentFile()) || files("LOCAL_CONFIG_FILE").contains(file);
  }

  private static Optional<Reset> resetBy(String line, File file) {
    Matcher set = ASSIGNMENT.matcher(line);
    if (!set.matches()) {
      return POLICY.matcher(line).matches()
          ? Optional.of(new Reset(file, "START", false))
          : Optional.empty();
    }
    Pattern earlier = Pattern.compile("(?i)\\$\\([\\w.]*" + set.group(2) + "(:[^|]*)?\\)");
    boolean kept = earlier.matcher(set.group(3)).find();
    boolean binds =
        set.group(2).equalsIgnoreCase("START")
            ? Conjunction.terms(set.group(3)).stream().anyMatch(earlier.asMatchPredicate())
            : kept;
    return binds
        ? Optional.empty()
        : Optional.of(new Reset(file, set.group(1).toUpperCase(Locale.ROOT), kept));
  }

  private List<File> folders() {
    return files("LOCAL_CONFIG_DIR");
  }

  private List<File> files(String knob) {
    return ClassAd.items(knobs.raw(knob)).stream()
        .filter(path -> path.startsWith("/"))
        .map(File::new)
        .toList();
  }
}
