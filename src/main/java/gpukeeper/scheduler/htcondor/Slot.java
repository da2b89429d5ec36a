package gpukeeper.scheduler.htcondor;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a slot's ad says of its GPUs, its job, and which jobs it takes. */
public record Slot(ClassAd ad) {
  /** With {@code START}, what a slot's {@code Requirements} are made of. No drain replaces it. */
  public static final String LIMITS = "WithinResourceLimits";

  /** Begins a string in each clause of the fence, to say whose clause it is. */
  public static final String FENCE_MARK = "gpukeeper-fence";

  /** Is in the clause that refuses every GPU job. */
  public static final String SHUT_MARK = FENCE_MARK + "-node";

  /** Is in the clause that refuses every job. */
  public static final String DRAIN_MARK = "gpukeeper-drain";

  /** True only for the job that the slot is running. */
  public static final String DRAIN_CLAUSE =
      "Activity =!= \"Idle\" && (TARGET.GlobalJobId ?: \"%s\") =?= MY.GlobalJobId"
          .formatted(DRAIN_MARK);

  private static final Pattern FENCE_CLAUSE =
      Pattern.compile(
          "PartitionableSlot=\\?=true\\|\\|!isString\\(AssignedGPUs\\)\\|\\|\\(+"
              + "!stringListsIntersect\\(AssignedGPUs,\"%s.*|isString\\(\"%s\"\\)"
                  .formatted(FENCE_MARK, SHUT_MARK));

  /** The fence's clauses that no job gets around, as it would in {@code ($(START)) || X}. */
  public static String fenceIn(String expression) {
    return Conjunction.terms(expression).stream()
        .filter(term -> FENCE_CLAUSE.matcher(term.replaceAll("\\s", "")).matches())
        .collect(Collectors.joining(" "));
  }

  public String name() {
    return ad.string("Name");
  }

  /** Those of a partitionable slot include what it has handed out. */
  public List<String> gpuIds() {
    return ad.ids("AssignedGPUs");
  }

  /** A site can give a number of GPUs and no ids. */
  public boolean hasGpus() {
    return !gpuIds().isEmpty() || ad.number("TotalSlotGPUs") > 0;
  }

  public boolean isPartitionable() {
    return ad.raw("PartitionableSlot").equals("true");
  }

  public boolean isDraining() {
    return ad.raw("Draining").equals("true");
  }

  /** As while it evicts a job or drains. It need not show the configuration's START then. */
  public boolean takesNoJob() {
    return ad.raw("Requirements").equals("false") || ad.raw("Start").equals("false");
  }

  /** False for a static slot of HTCondor 23, which has only its START. */
  public boolean isLimited() {
    return ad.raw("Requirements").contains(LIMITS);
  }

  /** All that a job must satisfy. */
  public String policy() {
    return ad.raw("Start") + (isLimited() ? " " + ad.raw(LIMITS) : "");
  }

  /** The part of the {@link #policy} that is a fence in force. */
  public String fence() {
    return fenceIn(ad.raw("Start")) + (isLimited() ? " " + fenceIn(ad.raw(LIMITS)) : "");
  }

  /** Whether our drain is in force, with no way around it. */
  public boolean hasOurDrain() {
    return Stream.of(ad.raw("Start"), isLimited() ? ad.raw(LIMITS) : "")
        .flatMap(policy -> Conjunction.terms(policy).stream())
        .anyMatch(term -> term.contains(DRAIN_MARK) && !term.contains("||"));
  }

  /** From the first byte of a job's input to the last of its output. An idle claim is no job. */
  public boolean isOccupied() {
    return (ad.string("State").matches("Claimed|Preempting")
            && !ad.string("Activity").equals("Idle")
            && !isPartitionable())
        || ad.number("NumCODClaims") > 0;
  }

  /** Such as {@code 12.0}. Empty if no job runs here. */
  public String job() {
    return ad.string("Activity").equals("Idle") ? "" : ad.string("JobId");
  }
}
