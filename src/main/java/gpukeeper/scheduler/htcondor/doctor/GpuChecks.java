package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.api.GpuReport;
import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.GpuIds;
import gpukeeper.scheduler.htcondor.discovery.Sharing;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The GPUs as the startd has them: their ids, their fences and their shares. */
record GpuChecks(StartdFacts facts, DoctorContext context, DoctorReport report) {
  static final String IDS = "ids";
  private static final String FENCE = "fence";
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

  void examineFences() {
    GpuIds ids = ids();
    for (GpuReport gpu : context.node().gpus().stream().filter(GpuReport::fenced).toList()) {
      String title = GpuRef.title(gpu.id(), gpu.index());
      List<String> own =
          idsOf(facts).stream()
              .filter(id -> cardOf(ids, id).equals(Optional.of(gpu.id())))
              .toList();
      Optional<ClassAd> open =
          facts.slots().stream()
              .filter(slot -> own.stream().anyMatch(id -> offers(slot, id, gpu)))
              .findFirst();
      if (open.isPresent()) {
        report.broken(
            FENCE,
            title + " is fenced, but " + open.get().string("Name") + " still gives it to jobs.",
            "Run `gpukeeper enforce --scheduler htcondor` as root. To have that done for you, set"
                + " enforce.scheduler to htcondor and enable enforce's systemd units.");
      } else {
        report.ok(FENCE, title + " is fenced, and no slot gives it to a new job.");
      }
    }
  }

  /** The offline list does not stop a slot that is claimed. Only START does. */
  private boolean offers(ClassAd slot, String id, GpuReport gpu) {
    List<String> start = ClassAd.items(slot.raw("Start"));
    boolean refuses =
        start.equals(List.of("false")) || start.contains(id) || start.contains(gpu.id());
    boolean offline =
        facts.slots().stream().anyMatch(any -> any.ids("OfflineGPUs").contains(id))
            && !slot.string("State").equals("Claimed");
    return slot.ids("AssignedGPUs").contains(id) && !refuses && !offline;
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
