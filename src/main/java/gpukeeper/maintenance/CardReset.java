package gpukeeper.maintenance;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.DetachRequest;
import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.config.Setting;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Reading;
import gpukeeper.health.CardFacts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.host.ProcessTable;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.FolderLock;
import gpukeeper.util.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Resets one card, with the peers that the driver demands. */
public final class CardReset {
  /** The action of a reset that did not work. Its text says why. */
  public static final String FAILED = "reset-failed";

  private static final String LOCK = "reset";
  private static final Duration LETTING_GO = Duration.ofSeconds(30);

  /** The daemon gives up sooner on a driver that makes no progress. */
  private static final Duration TAKING_UP = Duration.ofMinutes(6);

  /**
   * How it went.
   *
   * @param failure null if the driver has reset the whole {@code group}
   * @param inDoubt whether the reset has left the group awaiting a test
   */
  public record Outcome(List<String> group, @Nullable String failure, boolean inDoubt) {}

  private final Hold hold;
  private final Installation installation;
  private final DaemonClient daemon;
  private final DetachRequest detach;
  private final Duration deadline;
  private final Consumer<String> progress;
  private final boolean healing;
  private boolean inDoubt;

  private CardReset(Hold hold, Consumer<String> progress, boolean healing) {
    this.hold = hold;
    this.healing = healing;
    this.progress = progress;
    installation = hold.installation;
    daemon = new DaemonClient(installation.runFolder);
    detach = installation.detach();
    deadline = installation.settings.get(MaintenanceSettings.RESET_DEADLINE);
  }

  public static boolean isUnderWay(Installation installation) {
    return Hold.isTaken(installation, LOCK);
  }

  /** The card, and then its peers. */
  public static List<String> group(Installation installation, String card) {
    return group(installation, new LedgerClient(installation, toldByOtherCommands -> {}), card);
  }

  private static List<String> group(Installation installation, LedgerClient ledger, String card) {
    Map<String, CardFacts> cards = new LinkedHashMap<>();
    ledger.cards(card).forEach(ref -> cards.put(ref.id(), ledger.facts(ref)));
    ProcessTable processes = new ProcessTable(installation.settings.get(Setting.SYS_ROOT));
    // The kernel keeps 15 characters of a name.
    return ResetGroup.of(
        card, cards, () -> !processes.search(it -> it.name().equals("nv-fabricmanage")).isEmpty());
  }

  /** For a group that the scheduler has already been seen to keep jobs off. */
  public static Optional<String> ofFenced(Installation installation, String card) {
    return Optional.ofNullable(run(installation, card, null, step -> {}, note -> {}).failure);
  }

  /**
   * Returns once the daemon has read the cards again.
   *
   * @param fence null for healing, under which the scheduler keeps jobs off the group already
   * @throws Busy if the reset was not tried
   */
  public static Outcome run(
      Installation installation,
      String card,
      @Nullable JobFence fence,
      Consumer<String> progress,
      Consumer<String> note) {
    try (Hold hold = new Hold(installation, fence, note);
        FolderLock alone = Hold.lock(installation, LOCK, Hold.PATIENCE).orElse(null)) {
      if (alone == null) {
        throw new Busy("Another reset is under way. Let it end first.");
      }
      return new CardReset(hold, progress, fence == null).run(card);
    } catch (IOException e) {
      throw Hold.cannotWrite(e);
    }
  }

  private Outcome run(String card) {
    if (detach.stands() && (healing ? !detach.isForReset() : detach.isForDrain())) {
      throw new Busy("gpukeeper is detached from the driver. Run `gpukeeper attach` first.");
    }
    Report node = CardUse.node(installation);
    // While the daemon is detached it lists none, and nvidia-smi says which are gone.
    List<GpuReport> group =
        group(installation, hold.change.ledger, card).stream()
            .flatMap(id -> node.gpu(id).stream())
            .filter(gpu -> Hold.UUID.matcher(gpu.id()).matches())
            .filter(gpu -> gpu.index() != null || node.isDetached())
            .toList();
    List<String> ids = group.stream().map(GpuReport::id).toList();
    Optional<Path> program = Program.onPath("nvidia-smi");
    if (!ids.contains(card)) {
      return failed(card, List.of(card), "The driver does not list it. Only a reboot finds it.");
    }
    if (healing && group.stream().anyMatch(gpu -> !gpu.migInstances().isEmpty())) {
      return failed(card, ids, "A reset would lose MIG instances, which only a boot makes anew.");
    }
    if (program.isEmpty()) {
      return failed(card, ids, "nvidia-smi is not on PATH. Install it, or add its folder.");
    }
    take(group);
    try {
      Optional<String> failure = letGo().or(() -> reset(program.get(), ids));
      return failure.isPresent()
          ? failed(card, ids, failure.get())
          : new Outcome(ids, null, inDoubt);
    } finally {
      attach(group);
    }
  }

  private void take(List<GpuReport> group) {
    for (GpuReport gpu : group) {
      Hold.requireFree(gpu, hold.takeForReset(gpu));
    }
    progress.accept("keeping jobs off the card");
    hold.keepJobsOff(
        "for a reset of " + group.get(0).title(), deadline.multipliedBy(2).plus(TAKING_UP));
    for (GpuReport gpu : group) {
      Hold.requireFree(gpu, hold.jobInScheduler(gpu.id()));
    }
  }

  /** Returns why the daemon has not. */
  private Optional<String> letGo() {
    progress.accept("detaching the daemon");
    renewDetach();
    return daemon
        .await(Report::isDetached, LETTING_GO)
        .filter(node -> !node.isDetached())
        .map(node -> "The daemon cannot let go: a call is stuck in the driver until a reboot.");
  }

  /** It lapses, so that a killed reset does not leave the daemon blind. */
  private void renewDetach() {
    try {
      if (!detach.stands() || detach.isForReset()) {
        detach.makeForReset(deadline.plus(LETTING_GO));
      }
    } catch (IOException e) {
      throw Hold.cannotWrite(e);
    }
  }

  private Optional<String> reset(Path program, List<String> cards) {
    FaultsToReset faults = FaultsToReset.of(hold, cards);
    Map<String, Long> before = xidsOf(faults);
    Optional<String> lost = hold.whyLost();
    if (lost.isPresent()) {
      throw new Busy("The reset was not begun. " + lost.get());
    }
    progress.accept("resetting");
    Optional<NvidiaSmi.Failed> failure =
        new NvidiaSmi(program, deadline, this::renewDetach, hold.note).reset(cards);
    if (failure.isEmpty()) {
      xidsOf(faults).entrySet().stream()
          .filter(xid -> xid.getValue() > before.getOrDefault(xid.getKey(), 0L))
          .findFirst()
          .ifPresent(xid -> awaitTest(cards, xid.getKey() + " came again during the reset"));
      record(cards, faults);
    } else if (failure.get().cutShort()) {
      awaitTest(cards, "the reset was cut short");
    }
    return failure.map(NvidiaSmi.Failed::why);
  }

  /** Under healing a test follows whatever came. */
  private Map<String, Long> xidsOf(FaultsToReset faults) {
    return healing ? Map.of() : faults.xids(LETTING_GO);
  }

  /** Healing has asked for a test already. */
  private void awaitTest(List<String> cards, String why) {
    if (healing) {
      return;
    }
    inDoubt = true;
    for (String card : cards) {
      hold.change.ledger.add(
          LedgerRecord.Type.ACTION,
          hold.ref(card),
          ServiceRecords.TEST_AWAITED,
          why,
          action -> ServiceRecords.awaited(action, ServiceRecords.BY_HEALING));
    }
    String who = cards.size() == 1 ? "The card" : "Each card of the group";
    hold.note.accept(who + " takes no job until it passes a test, since " + why + ".");
  }

  /** The daemon reads these before it next reads the cards, whose faults may then come back. */
  private void record(List<String> cards, FaultsToReset faults) {
    for (String card : cards) {
      String with = card.equals(cards.get(0)) ? "" : "with " + GpuRef.shortId(cards.get(0));
      hold.change.ledger.add(LedgerRecord.Type.ACTION, hold.ref(card), ServiceRecords.RESET, with);
    }
    faults.clear();
  }

  private Outcome failed(String card, List<String> group, String why) {
    hold.change.ledger.add(LedgerRecord.Type.ACTION, hold.ref(card), FAILED, why);
    return new Outcome(group, why, inDoubt);
  }

  private void attach(List<GpuReport> group) {
    if (!detach.isForReset()) {
      hold.note.accept(
          "gpukeeper stays as the operator left it. `gpukeeper attach` ends a detach.");
      return;
    }
    progress.accept("attaching the daemon");
    try {
      detach.withdraw();
    } catch (IOException e) {
      hold.note.accept(String.valueOf(Hold.cannotWrite(e).getMessage()));
    }
    daemon
        .await(Report::hasTriedTheDriver, TAKING_UP)
        .ifPresent(
            node ->
                group.forEach(gpu -> node.gpu(gpu.id()).ifPresent(now -> tellLosses(gpu, now))));
  }

  /** Of what the site had set up. */
  private void tellLosses(GpuReport before, GpuReport now) {
    if (now.readings().isEmpty()) {
      return;
    }
    if (now.migInstances().size() < before.migInstances().size()) {
      hold.note.accept(now.title() + " has lost its MIG instances. Create them again.");
    }
    double limit = before.reading(Reading.POWER_LIMIT);
    if (Math.abs(now.reading(Reading.POWER_LIMIT) - limit) >= 1) {
      hold.note.accept(
          "%s has lost its power limit. Run `nvidia-smi -pl %d -i %s`."
              .formatted(now.title(), Math.round(limit), now.id()));
    }
  }
}
