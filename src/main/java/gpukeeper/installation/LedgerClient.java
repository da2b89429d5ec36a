package gpukeeper.installation;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.config.Setting;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.CardFacts;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.ledger.Backup;
import gpukeeper.ledger.Ledger;
import gpukeeper.util.Failure;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The ledger as an operator's command uses it, whether or not the daemon runs. */
public final class LedgerClient {
  public final boolean demo;
  public final Path folder;
  public final List<LedgerRecord> entries;
  public final DaemonClient daemon;

  private final Installation installation;
  private final Ledger ledger;
  private final Consumer<String> warn;
  private final Map<String, CardFacts> scanned = new HashMap<>();
  private @Nullable List<GpuRef> live;

  public LedgerClient(Installation installation, Consumer<String> warn) {
    this.installation = installation;
    this.warn = warn;
    demo = installation.inDemo();
    folder = installation.recordsFolder(demo);
    ledger = new Ledger(folder, new Backup(folder, installation.runFolder.path(), false));
    daemon = new DaemonClient(installation.runFolder);
    try {
      entries = ledger.load();
    } catch (IOException e) {
      throw new Failure(ledger.explain(e));
    }
    installation
        .sourceMode()
        .ifPresent(node -> warn.accept("This is about the " + node.label + " node."));
    Path named = installation.configuredFolder(demo);
    if (!folder.equals(named) && installation.settings.given(Setting.STATE_DIR).isPresent()) {
      warn.accept(
          named + " has no ledger, so this is about the running daemon's, in " + folder + ".");
    }
    ledger.damage().ifPresent(warn);
  }

  public LedgerState state() {
    return ledger.state();
  }

  public GpuHistory history(String card) {
    return ledger.state().of(card);
  }

  public Map<String, CardFacts> remembered() {
    return ledger.state().cards();
  }

  /** For an id from the verdicts, without a look at the node. */
  public GpuRef byId(String id) {
    return history(id)
        .facts()
        .map(facts -> facts.ref(id, facts.index()))
        .orElseGet(() -> new GpuRef(id, null, null, null, List.of()));
  }

  public GpuRef find(String argument) {
    return GpuArgument.theOne(argument, cards(argument));
  }

  /** Indices shift, so they come from the driver if it can be asked, and else from the ledger. */
  public List<GpuRef> cards(String argument) {
    List<GpuRef> remembered = lastSeen();
    boolean index = argument.strip().matches("\\d{1,3}");
    boolean certain =
        !index
            && PciAddress.parse(argument).isEmpty()
            && GpuArgument.named(argument, remembered).size() == 1;
    if (certain && daemon.ifRunning().isEmpty()) {
      return remembered;
    }
    if (live().isEmpty() && index && !remembered.isEmpty()) {
      warn.accept("The driver cannot be asked, so indices are as the daemon last saw them.");
    }
    return live().isEmpty() ? remembered : live();
  }

  /** Whether the driver is known to list the card right now. */
  public boolean isListed(GpuRef card) {
    return live().stream().anyMatch(now -> now.id().equals(card.id()) && now.index() != null);
  }

  /** The cards by the daemon, or else by a look of our own. None without a working driver. */
  private List<GpuRef> live() {
    if (live == null) {
      Report node = OneShotScan.unlessDaemonRuns(installation, this::scan);
      live =
          node.driver().state() == DriverStatus.State.UP
              ? node.gpus().stream().map(GpuReport::ref).toList()
              : List.of();
    }
    return live;
  }

  private OneShotScan.Result scan() {
    OneShotScan.Result node = OneShotScan.of(installation, demo, false, null);
    scanned.putAll(node.facts());
    return node;
  }

  /** By this command's own scan, else by the ledger, else as little as the name tells. */
  public CardFacts facts(GpuRef card) {
    return Optional.ofNullable(scanned.get(card.id()))
        .or(history(card.id())::facts)
        .orElseGet(() -> CardFacts.of(GpuIdentity.bare(card.uuid(), card.address())));
  }

  /** Of the cards that have had an index, the latest keeps it. */
  private List<GpuRef> lastSeen() {
    Map<String, CardFacts> cards = remembered();
    Map<Integer, String> holders = new HashMap<>();
    for (LedgerRecord entry : entries) {
      CardFacts facts = entry.facts();
      if (facts != null && facts.index() != null && facts.equals(cards.get(entry.card()))) {
        holders.put(facts.index(), entry.card());
      }
    }
    List<GpuRef> known = new ArrayList<>();
    cards.forEach(
        (id, facts) ->
            known.add(facts.ref(id, id.equals(holders.get(facts.index())) ? facts.index() : null)));
    return known;
  }

  /** On the disk when it returns. A card that only this command has seen is written down first. */
  public LedgerRecord add(
      LedgerRecord.Type type, @Nullable GpuRef card, @Nullable String code, String text) {
    return add(type, card, code, text, UnaryOperator.identity());
  }

  /** {@code detail} adds what only this kind of record has. */
  public LedgerRecord add(
      LedgerRecord.Type type,
      @Nullable GpuRef card,
      @Nullable String code,
      String text,
      UnaryOperator<LedgerRecord> detail) {
    LedgerRecord.Stamp now = installation.now();
    String id = card == null ? LedgerRecord.NODE : card.id();
    CardFacts facts = card == null ? null : facts(card);
    String by = Installation.operator();
    try {
      if (facts != null && history(id).facts().isEmpty() && facts.identity().address() != null) {
        ledger.commit(LedgerRecord.about(now, LedgerRecord.Type.SEEN, id, facts, null, "", by));
      }
      LedgerRecord entry = detail.apply(LedgerRecord.about(now, type, id, facts, code, text, by));
      ledger.commit(entry);
      return entry;
    } catch (IOException e) {
      throw new Failure(ledger.explain(e));
    }
  }
}
