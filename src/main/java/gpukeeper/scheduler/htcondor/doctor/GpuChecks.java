package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.api.GpuReport;
import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.GpuIds;
import gpukeeper.scheduler.htcondor.discovery.Sharing;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The GPUs as the startd has them: their ids and their shares. */
record GpuChecks(StartdFacts facts, DoctorContext context, DoctorReport report) {
  static final String IDS = "ids";
  private static final String SHARING = "sharing";

  private static final List<String> ID_LISTS =
      List.of("DetectedGPUs", "AssignedGPUs", "OfflineGPUs");
  private static final Pattern COPIES =
      Pattern.compile("\\s(-repeat|-divide|--copies)(?![\\w-])(?![\\s=]+1\\b)");

  /** Those that the slots hold or held. A list that was made by hand has no DetectedGPUs. */
  static List<String> idsOf(StartdFacts facts) {
    return facts.slots().stream()
        .flatMap(slot -> ID_LISTS.stream().flatMap(name -> slot.ids(name).stream()))
        .distinct()
        .toList();
  }

  void examineIds() {
    GpuIds ids = ids();
    boolean cardsKnown = !context.node().gpus().isEmpty();
    List<String> strange =
        idsOf(facts).stream()
            .filter(id -> cardOf(ids, id).isEmpty())
            .filter(id -> cardsKnown || !(GpuIds.isUuid(id) || id.matches("CUDA\\d+")))
            .toList();
    if (!strange.isEmpty()) {
      report.broken(
          IDS,
          "The slots have the ids "
              + String.join(", ", strange)
              + ", which name no GPU of this node, so a job on them gets no usage.",
          "Remove any MACHINE_RESOURCE_GPUs list, so that `use feature : GPUs` finds the ids, then "
              + Advice.RESTART);
    }
  }

  List<String> idsOf(GpuReport gpu) {
    GpuIds ids = ids();
    return idsOf(facts).stream()
        .filter(id -> cardOf(ids, id).equals(Optional.of(gpu.id())))
        .toList();
  }

  void examineSharing() {
    List<String> listed = ClassAd.items(facts.knobs().raw("MACHINE_RESOURCE_GPUs"));
    boolean wanted =
        COPIES.matcher(facts.knobs().raw("MACHINE_RESOURCE_INVENTORY_GPUs")).find()
            || listed.stream().distinct().count() < listed.size();
    boolean honoured = Sharing.honoursDuplicateIds(facts.version());
    String verdict =
        "HTCondor %s %s duplicate GPU ids. Versions before 23.8.1 and from 24.0.1 honour them."
            .formatted(facts.version(), honoured ? "honours" : "collapses");
    if (wanted && !honoured) {
      report.broken(
          SHARING,
          verdict + " So each GPU here takes one job, though it is listed several times.",
          "Upgrade to HTCondor 24.0.1 or later. Until then drop --copies, -repeat or -divide, so"
              + " that each GPU has its whole memory, or split the cards with MIG.");
    } else {
      report.ok(SHARING, verdict + (wanted ? "" : " No GPU is shared here."));
    }
  }

  /** As in the accounting, a bare {@code CUDA0} is taken for the card with that index. */
  private static Optional<String> cardOf(GpuIds ids, String id) {
    return ids.cardOf(id).or(() -> ids.cardByIndex(id));
  }

  private GpuIds ids() {
    return new GpuIds(context.node().gpus().stream().map(GpuReport::ref).toList(), facts.slots());
  }
}
