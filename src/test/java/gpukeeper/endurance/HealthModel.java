package gpukeeper.endurance;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.health.LedgerRecord;
import gpukeeper.ledger.Ledger;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandInGpu;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The verdicts, Xid counts and ledger that the manual promises for cards bridged in pairs. */
final class HealthModel {
  private static final Set<Integer> FAILING = Set.of(48, 74, 79, 95, 119);
  private static final Set<Integer> DEGRADING = Set.of(92, 94);
  private static final int LOSS_LIMIT = 3;
  private static final String QUARANTINED = "quarantined";

  private static final class Card {
    final Map<String, Long> xids = new TreeMap<>();
    final Set<Integer> openXids = new HashSet<>();

    /** Why it is fenced on its own account, and since which step. */
    final Map<String, Integer> causes = new HashMap<>();

    int releasedAt;
    int losses;
  }

  private record Verdict(
      String uuid,
      String health,
      boolean fenced,
      boolean quarantined,
      int losses,
      Map<String, Long> xids) {}

  private final Daemon daemon;
  private final List<StandInGpu> gpus;
  private final Map<StandInGpu, Card> cards = new HashMap<>();
  private final List<String> records = new ArrayList<>();
  private List<LedgerRecord> ledgerBefore = List.of();
  private int step;

  HealthModel(Daemon daemon, List<StandInGpu> gpus) {
    this.daemon = daemon;
    this.gpus = gpus;
    gpus.forEach(gpu -> cards.put(gpu, new Card()));
  }

  void xid(StandInGpu gpu, int xid) {
    Card card = cards.get(gpu);
    card.xids.merge(Integer.toString(xid), 1L, Long::sum);
    if ((FAILING.contains(xid) || DEGRADING.contains(xid)) && card.openXids.add(xid)) {
      expectRecord(gpu, LedgerRecord.Type.FAULT, "xid-" + xid);
      if (FAILING.contains(xid)) {
        card.causes.put("xid-" + xid, ++step);
      }
    }
  }

  void lost(StandInGpu gpu) {
    xid(gpu, 79);
    Card card = cards.get(gpu);
    if (++card.losses >= LOSS_LIMIT) {
      card.causes.putIfAbsent("repeat-offender", ++step);
    }
  }

  void quarantined(StandInGpu gpu, String reason) {
    cards.get(gpu).causes.put(QUARANTINED, ++step);
    expectRecord(gpu, LedgerRecord.Type.QUARANTINE, reason);
  }

  void released(StandInGpu gpu, String reason) {
    Card card = cards.get(gpu);
    card.causes.clear();
    card.openXids.clear();
    card.releasedAt = ++step;
    expectRecord(gpu, LedgerRecord.Type.RELEASE, reason);
  }

  void reboot() {
    for (Card card : cards.values()) {
      card.xids.clear();
      card.openXids.clear();
      card.causes.keySet().removeIf(cause -> cause.startsWith("xid-"));
    }
  }

  /** A command stamps its record with the boot of this machine, so only a fault's is compared. */
  private void expectRecord(StandInGpu gpu, LedgerRecord.Type type, String what) {
    String boot = type == LedgerRecord.Type.FAULT ? " in " + daemon.host().bootId() : "";
    records.add(type + " " + gpu.uuid() + " " + what + boot);
  }

  boolean isLost(StandInGpu gpu) {
    return cards.get(gpu).openXids.contains(79);
  }

  StandInGpu peerOf(StandInGpu gpu) {
    return gpus.get(gpus.indexOf(gpu) ^ 1);
  }

  boolean isFenced(StandInGpu gpu) {
    Card card = cards.get(gpu);
    return !card.causes.isEmpty()
        || cards.get(peerOf(gpu)).causes.values().stream().anyMatch(at -> at > card.releasedAt);
  }

  /** As {@code machine.ad} names them. */
  List<String> fencedIds() {
    return gpus.stream().filter(this::isFenced).map(gpu -> gpu.uuid().substring(0, 12)).toList();
  }

  static List<String> fencedIds(Map<String, String> machineAd) {
    assertThat(machineAd).containsKey("GpuStatsFenced");
    String ids = machineAd.get("GpuStatsFenced").replace("\"", "");
    return ids.isEmpty() ? List.of() : List.of(ids.split(",", -1));
  }

  void checkVerdicts() {
    assertThat(daemon.gpus().stream().map(HealthModel::shown))
        .containsExactlyInAnyOrderElementsOf(gpus.stream().map(this::expected).toList());
    assertThat(fencedIds(daemon.machineAd()))
        .as("fenced in machine.ad")
        .containsExactlyInAnyOrderElementsOf(fencedIds());
  }

  private Verdict expected(StandInGpu gpu) {
    Card card = cards.get(gpu);
    boolean failed = card.openXids.stream().anyMatch(FAILING::contains);
    String health = failed ? "failed" : card.openXids.isEmpty() ? "healthy" : "degraded";
    return new Verdict(
        gpu.uuid(),
        health,
        isFenced(gpu),
        card.causes.containsKey(QUARANTINED),
        card.losses,
        card.xids);
  }

  private static Verdict shown(JsonObject gpu) {
    Map<String, Long> xids = new TreeMap<>();
    gpu.getAsJsonObject("xids").asMap().forEach((xid, count) -> xids.put(xid, count.getAsLong()));
    return new Verdict(
        gpu.get("id").getAsString(),
        gpu.get("health").getAsString(),
        gpu.get("fenced").getAsBoolean(),
        gpu.get("quarantined").getAsBoolean(),
        gpu.get("losses").getAsInt(),
        xids);
  }

  /** For when the verdicts are right: each was written before it was shown. */
  void checkLedger() {
    Ledger ledger = new Ledger(daemon.stateDir());
    List<LedgerRecord> entries = io(ledger::load);
    assertThat(ledger.damage()).isEmpty();
    assertThat(entries.stream().limit(ledgerBefore.size()))
        .as("the ledger's earlier records")
        .isEqualTo(ledgerBefore);
    ledgerBefore = entries;
    List<String> found = new ArrayList<>();
    List<String> signsOfLoss = new ArrayList<>();
    for (LedgerRecord entry : entries) {
      String head = entry.type() + " " + entry.card() + " ";
      switch (entry.type()) {
        case QUARANTINE, RELEASE -> found.add(head + entry.text());
        case FAULT -> {
          String tail = " in " + entry.boot();
          boolean furtherSign =
              !entry.code().startsWith("xid-") && records.contains(head + "xid-79" + tail);
          (furtherSign ? signsOfLoss : found).add(head + entry.code() + tail);
        }
        default -> {}
      }
    }
    assertThat(found).as("the ledger").containsExactlyInAnyOrderElementsOf(records);
    assertThat(signsOfLoss).as("further faults of lost cards").doesNotHaveDuplicates();
  }

  int recordCount() {
    return records.size();
  }
}
