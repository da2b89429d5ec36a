package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.htcondor.Slot;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The configuration file that is the fence, and the only record of it.
 *
 * @param cards each held card with the UUIDs by which any startd may know it
 * @param shut whether the node takes no GPU job at all
 * @param binding null if no startd runs
 */
record FenceFile(
    NavigableMap<String, NavigableSet<String>> cards,
    boolean shut,
    @Nullable Binding binding,
    Drain drain) {
  /**
   * What holds for one run of the startd.
   *
   * @param ids those to take offline
   * @param limits as {@link Slots#limits}
   */
  record Binding(long pid, NavigableSet<String> ids, String limits) {}

  static final String START = "START";
  static final String OFFLINE = "OFFLINE_MACHINE_RESOURCE_GPUs";

  static final Pattern ID = Pattern.compile("[A-Za-z][\\w:./-]{0,95}");

  private static final String CARD = "# card: ";
  private static final String SHUT = "# node: shut";

  private static final String HEAD =
      """
      # Written by `gpukeeper enforce`, which undoes any edit. To end a fence: gpukeeper release GPU
      """;

  private static final String BOUND =
      """

      # For the startd with this process id only. A GPU that is offline when a startd starts could
      # not come back without a restart, and the next startd may number the GPUs otherwise.
      GPUKEEPER_OFFLINE_%s = %s
      """;

  private static final String FIT =
      "GPUKEEPER_FIT_%s = !stringListsIntersect(AssignedGPUs, \"%s\")\n";

  private static final String ANY =
      """

      # Any other startd refuses these UUIDs, and every id like CUDA0, until enforce has seen it.
      GPUKEEPER_FIT_ANY = !stringListsIntersect(AssignedGPUs, "%s") && !regexp("^[A-Za-z_]+[0-9]", AssignedGPUs)
      GPUKEEPER_FIT = $(GPUKEEPER_FIT_$(PID):$(GPUKEEPER_FIT_ANY))

      # The offline list keeps a GPU out of new slots. START stops the slots that have it already.
      GPUKEEPER_START = PartitionableSlot =?= true || !isString(AssignedGPUs) || ($(GPUKEEPER_FIT))
      """;

  private static final String NO_GPU_JOB =
      """

      # No job gets a GPU, whatever the startd calls it. Jobs that ask for none go on.
      GPUKEEPER_START = (PartitionableSlot =?= true || !isString(AssignedGPUs)) && (TARGET.RequestGPUs > 0) =!= true && isString("%s")
      """;

  private static final String GUARD =
      """

      # For gpukeeper-job-guard, which stops a job that has its slot and has not begun.
      GPUKEEPER_REFUSED = %s
      """;

  private static final String LIMITS =
      """

      # This holds where `condor_drain -start` or a later file replaces START. The startd builds
      # the default itself, so it is copied from the slots. For any other startd it is empty.
      if ! defined GPUKEEPER_LIMITS_%1$s
        GPUKEEPER_LIMITS_%1$s = (%2$s) && ($(GPUKEEPER_START))
        if defined %3$s
          %3$s = ($(%3$s)) && ($(GPUKEEPER_START))
        else
          %3$s = $(GPUKEEPER_LIMITS_$(PID))
        endif
      endif
      """;

  /** Refuses any id that could be more than a word in HTCondor's configuration. */
  FenceFile {
    List<String> ids = new ArrayList<>(cards.keySet());
    cards.values().forEach(ids::addAll);
    if (binding != null) {
      ids.addAll(binding.ids());
    }
    if (!ids.stream().allMatch(ID.asMatchPredicate())) {
      throw new EnforceException(
          "A GPU's id holds more than letters, digits and _:./- so it cannot be fenced. Check what"
              + " MACHINE_RESOURCE_INVENTORY_GPUs prints.");
    }
  }

  FenceFile(
      NavigableMap<String, NavigableSet<String>> cards, boolean shut, @Nullable Binding binding) {
    this(cards, shut, binding, Drain.NONE);
  }

  /** Advice alone makes no file. */
  FenceFile with(Drain wanted) {
    return isEmpty() && !wanted.stands() ? this : new FenceFile(cards, shut, binding, wanted);
  }

  /** Empty if there is no fence. */
  static String read(Path path) {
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

  /** The cards that a file holds. What is not a sound line of ours is skipped. */
  static NavigableMap<String, NavigableSet<String>> cardsIn(String text) {
    NavigableMap<String, NavigableSet<String>> cards = new TreeMap<>();
    text.lines()
        .filter(line -> line.startsWith(CARD))
        .map(line -> List.of(line.substring(CARD.length()).strip().split(" +", -1)))
        .filter(words -> words.stream().allMatch(ID.asMatchPredicate()))
        .forEach(words -> cards.put(words.get(0), new TreeSet<>(words.subList(1, words.size()))));
    return cards;
  }

  static boolean isShut(String text) {
    return text.lines().anyMatch(SHUT::equals);
  }

  boolean isEmpty() {
    return cards.isEmpty() && !shut && !drain.stands();
  }

  NavigableSet<String> offline() {
    return binding == null ? new TreeSet<>() : binding.ids();
  }

  /**
   * The string that the {@code Start} of the bound startd, or else of any, shows with this file.
   */
  String refused() {
    if (shut) {
      return Slot.SHUT_MARK;
    }
    return binding == null ? refusedByAny() : list(Slot.FENCE_MARK, binding.ids());
  }

  /** Has a mark of its own, so that a startd which has not read its binding yet shows it. */
  private String refusedByAny() {
    return list(Slot.FENCE_MARK + "-unbound", List.of());
  }

  private String list(String mark, Collection<String> more) {
    NavigableSet<String> ids = new TreeSet<>(more);
    cards.values().forEach(ids::addAll);
    List<String> words = new ArrayList<>(List.of(mark));
    words.addAll(ids);
    return String.join(",", words);
  }

  /**
   * Empty when nothing is held.
   *
   * @param overrides the site's knobs that displace {@link #START} or {@link #OFFLINE}
   */
  String text(Collection<String> overrides) {
    if (isEmpty()) {
      return "";
    }
    StringBuilder text = new StringBuilder(HEAD).append(shut ? SHUT + "\n" : "");
    cards.forEach(
        (card, names) -> text.append((CARD + card + " " + String.join(" ", names)).strip() + "\n"));
    if (binding != null) {
      text.append(BOUND.formatted(binding.pid(), String.join(" ", binding.ids())))
          .append(shut ? "" : FIT.formatted(binding.pid(), refused()));
    }
    text.append(shut ? NO_GPU_JOB.formatted(refused()) : ANY.formatted(refusedByAny()))
        .append(drain.text())
        .append(extended(OFFLINE))
        .append(extended(START));
    for (String knob : overrides) {
      text.append("if defined " + knob + "\n  " + extended(knob) + "endif\n");
    }
    if (binding != null && !binding.limits().isEmpty()) {
      text.append(LIMITS.formatted(binding.pid(), binding.limits(), Slot.LIMITS));
    }
    return text.append(GUARD.formatted(refused())).toString();
  }

  /** The earlier file as it is for the startd, and this one for the prepare hook. */
  String guardAddedTo(String earlier) {
    return (earlier.isEmpty() ? HEAD : earlier) + GUARD.formatted(refused());
  }

  private static String extended(String knob) {
    return knob.endsWith(START)
        ? knob + " = ($(" + knob + ":true)) && ($(GPUKEEPER_START))\n"
        : knob + " = $(" + knob + ") $(GPUKEEPER_OFFLINE_$(PID))\n";
  }
}
