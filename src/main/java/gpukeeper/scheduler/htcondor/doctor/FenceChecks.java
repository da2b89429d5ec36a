package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.api.GpuReport;
import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import java.io.File;
import java.util.List;
import java.util.Optional;

/** Whether a job can get or keep a bad GPU, now or at the next fault. */
record FenceChecks(
    StartdFacts facts, DoctorContext context, CondorDoctor.Fencing fencing, DoctorReport report) {
  private static final String FENCE = "fence";
  private static final String EVICT = "evict";

  private static final String ENFORCE =
      "Run `gpukeeper enforce --scheduler htcondor` as root. To have that done for you, set"
          + " enforce.scheduler to htcondor and enable enforce's systemd units.";
  private static final String TURN_ON = "Set enforce.evict to true.";

  void examine() {
    examineOrder();
    examineDrain();
    if (nodeFailed()) {
      judge("The node has failed", "a GPU", slots().stream().filter(this::offersAny).findFirst());
    }
    for (GpuReport gpu : fenced()) {
      List<String> own = idsOf(gpu);
      judge(
          title(gpu) + " is fenced",
          "it",
          slots().stream()
              .filter(slot -> own.stream().anyMatch(id -> offers(slot, id, gpu)))
              .findFirst());
    }
    examineEviction();
  }

  private void judge(String verdict, String what, Optional<Slot> open) {
    if (open.isPresent()) {
      report.broken(
          FENCE,
          "%s, but %s still gives %s to jobs.".formatted(verdict, open.get().name(), what),
          ENFORCE);
    } else {
      report.ok(FENCE, verdict + ", and no slot gives " + what + " to a new job.");
    }
  }

  private void examineOrder() {
    ConfigOrder order = facts.order();
    Optional<File> fence = order.fenceFile(fencing.file());
    fence
        .flatMap(order::afterFence)
        .ifPresent(
            reset ->
                warn(
                    "%s is read after the fence, and %s.".formatted(reset.file(), reset.deed()),
                    "End that file with `include ifexist : %s`, then %s"
                        .formatted(fence.get(), Advice.RECONFIG)));
    order
        .afterStartClause()
        .ifPresent(
            reset ->
                report.broken(
                    FENCE,
                    "%s %s, so jobs start in spite of PowerOrCoolingFault."
                        .formatted(reset.file(), reset.deed()),
                    "Give that value the form `($(START)) && (...)`, then " + Advice.RECONFIG));
  }

  private void examineDrain() {
    List<Slot> draining =
        slots().stream().filter(slot -> slot.isDraining() && !slot.takesNoJob()).toList();
    Optional<Slot> bare = draining.stream().filter(slot -> !slot.isLimited()).findFirst();
    String replaced = "The START of `condor_drain -start` replaces the fence's";
    if (bare.isPresent()) {
      warn(
          replaced + ", and nothing else can fence " + bare.get().name() + ".",
          "Run `condor_drain -cancel`, and drain again with `-start false`.");
    } else if (!draining.isEmpty()) {
      report.note(FENCE, replaced + ". " + Slot.LIMITS + " carries a fence meanwhile.", null);
    }
  }

  /** It breaks nothing where no fence is wanted. */
  private void warn(String finding, String fix) {
    if (isEnforced() || nodeFailed() || !fenced().isEmpty()) {
      report.broken(FENCE, finding, fix);
    } else {
      report.note(FENCE, finding, fix);
    }
  }

  private void examineEviction() {
    for (GpuReport gpu : ruinous()) {
      List<String> own = idsOf(gpu);
      slots().stream()
          .filter(slot -> !slot.job().isEmpty() && slot.gpuIds().stream().anyMatch(own::contains))
          .forEach(slot -> holds(slot, gpu));
    }
    if (report.isBroken(EVICT)) {
      return;
    }
    if (fencing.evict()) {
      report.ok(EVICT, "enforce.evict is on, and no job holds a failed GPU.");
    } else if (isEnforced() || !fenced().isEmpty()) {
      report.note(
          EVICT,
          "enforce.evict is off, so a job keeps a GPU that fails, and a glidein goes on feeding"
              + " payloads to it.",
          TURN_ON);
    } else {
      report.ok(EVICT, "enforce.evict is off, as is enforcement.");
    }
  }

  private void holds(Slot slot, GpuReport gpu) {
    report.broken(
        EVICT,
        "Job %s in %s holds the failed %s. If it is a glidein, its payloads go on dying there.%s"
            .formatted(
                slot.job(),
                slot.name(),
                title(gpu),
                fencing.evict() ? "" : " enforce.evict is off."),
        fencing.evict()
            ? "`gpukeeper enforce --scheduler htcondor`, as root, evicts it or says why not."
            : TURN_ON);
  }

  private boolean offersAny(Slot slot) {
    return !slot.fence().contains(Slot.SHUT_MARK)
        && !slot.takesNoJob()
        && (slot.gpuIds().isEmpty() || slot.gpuIds().stream().anyMatch(id -> !isOffline(slot, id)));
  }

  private boolean offers(Slot slot, String id, GpuReport gpu) {
    List<String> policy = ClassAd.items(slot.fence());
    return slot.gpuIds().contains(id)
        && offersAny(slot)
        && !isOffline(slot, id)
        && !policy.contains(id)
        && !policy.contains(gpu.id());
  }

  /** The offline list only keeps a GPU out of new slots. */
  private boolean isOffline(Slot slot, String id) {
    return slot.isPartitionable()
        && facts.slots().stream().anyMatch(any -> any.ids("OfflineGPUs").contains(id));
  }

  private boolean isEnforced() {
    return context.enforced().equals("htcondor");
  }

  private boolean nodeFailed() {
    return context.node().findings().stream().anyMatch(it -> it.health() == Health.FAILED);
  }

  private List<GpuReport> fenced() {
    return context.node().gpus().stream().filter(GpuReport::fenced).toList();
  }

  /** The cards whose jobs eviction is for. */
  private List<GpuReport> ruinous() {
    if (!context.node().ready() || (!nodeFailed() && fenced().isEmpty())) {
      return List.of();
    }
    NodeVerdicts verdicts = NodeVerdicts.of(context.node());
    return context.node().gpus().stream()
        .filter(gpu -> verdicts.gpu(gpu.id()).filter(verdicts::ruinsJobsOn).isPresent())
        .toList();
  }

  private List<String> idsOf(GpuReport gpu) {
    return new GpuChecks(facts, context, report).idsOf(gpu);
  }

  private List<Slot> slots() {
    return facts.slots().stream().map(Slot::new).filter(Slot::hasGpus).toList();
  }

  private static String title(GpuReport gpu) {
    return GpuRef.title(gpu.id(), gpu.index());
  }
}
