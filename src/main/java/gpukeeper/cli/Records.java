package gpukeeper.cli;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.CardFacts;
import gpukeeper.health.Dossier;
import gpukeeper.health.Entry;
import gpukeeper.ledger.Ledger;
import gpukeeper.node.GpuReport;
import gpukeeper.node.NodeState;
import gpukeeper.node.Report;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The ledger as an operator's command uses it, whether or not the daemon runs. */
final class Records {
  final boolean demo;
  final Path folder;
  final List<Entry> entries;
  final DaemonView daemon;

  private final Site site;
  private final Ledger ledger;
  private final Consumer<String> warn;
  private @Nullable List<KnownCard> live;

  Records(Site site, Consumer<String> warn) {
    this.site = site;
    this.warn = warn;
    demo = site.inDemo();
    folder = site.recordsFolder(demo);
    ledger = new Ledger(folder);
    daemon = new DaemonView(site.runFolder);
    try {
      entries = ledger.load();
    } catch (IOException e) {
      throw new Failure(ledger.explain(e));
    }
    site.madeUp()
        .ifPresent(
            node ->
                warn.accept(
                    "This is about the "
                        + node.label
                        + " node, which the last daemon on these folders watched."));
    ledger.damage().ifPresent(warn);
  }

  Dossier dossier(String card) {
    return ledger.memory().of(card);
  }

  Map<String, CardFacts> remembered() {
    return ledger.memory().cards();
  }

  KnownCard find(String argument) {
    return KnownCard.theOne(argument, cards(argument));
  }

  /** Indices shift, so they come from the driver if it can be asked, and else from the ledger. */
  List<KnownCard> cards(String argument) {
    List<KnownCard> remembered = lastSeen();
    boolean index = argument.strip().matches("\\d{1,3}");
    boolean certain =
        !index
            && PciAddress.parse(argument).isEmpty()
            && KnownCard.named(argument, remembered).size() == 1;
    if (certain && daemon.ifRunning().isEmpty()) {
      return remembered;
    }
    if (live().isEmpty() && index && !remembered.isEmpty()) {
      warn.accept("The driver cannot be asked, so indices are as the daemon last saw them.");
    }
    return live().isEmpty() ? remembered : live();
  }

  /** Whether the driver is known to list the card right now. */
  boolean isListed(KnownCard card) {
    return live().stream().anyMatch(now -> now.id().equals(card.id()) && now.index() != null);
  }

  /** The cards by the daemon, or else by a look of our own. None without a working driver. */
  private List<KnownCard> live() {
    if (live == null) {
      Optional<Report> report = daemon.await(Report::ready, Duration.ofSeconds(10));
      live =
          report.isPresent() ? liveIn(report.get()) : liveIn(Look.at(site.nodeSetup(demo, false)));
    }
    return live;
  }

  private List<KnownCard> liveIn(Report node) {
    return node.driver().state() != DriverStatus.State.UP
        ? List.of()
        : node.gpus().stream().map(this::known).toList();
  }

  private static List<KnownCard> liveIn(NodeState node) {
    return node.driver().state() != DriverStatus.State.UP
        ? List.of()
        : node.gpus().stream()
            .map(gpu -> new KnownCard(gpu.card().id(), gpu.card().index(), gpu.card().facts()))
            .toList();
  }

  private KnownCard known(GpuReport gpu) {
    PciAddress address =
        gpu.pciBusId() == null ? null : PciAddress.parse(gpu.pciBusId()).orElse(null);
    return new KnownCard(
        gpu.id(),
        gpu.index(),
        dossier(gpu.id())
            .facts()
            .orElseGet(() -> CardFacts.of(GpuIdentity.bare(gpu.uuid(), address))));
  }

  /** Of the cards that have had an index, the latest keeps it. */
  private List<KnownCard> lastSeen() {
    Map<String, CardFacts> cards = remembered();
    Map<Integer, String> holders = new HashMap<>();
    for (Entry entry : entries) {
      CardFacts facts = entry.facts();
      if (facts != null && facts.index() != null && facts.equals(cards.get(entry.card()))) {
        holders.put(facts.index(), entry.card());
      }
    }
    List<KnownCard> known = new ArrayList<>();
    cards.forEach(
        (id, facts) ->
            known.add(
                new KnownCard(
                    id, id.equals(holders.get(facts.index())) ? facts.index() : null, facts)));
    return known;
  }

  /** On the disk when it returns. A card that only this command has seen is written down first. */
  void add(Entry.Type type, @Nullable KnownCard card, @Nullable String code, String text) {
    Entry.Stamp now = site.now();
    String id = card == null ? Entry.NODE : card.id();
    CardFacts facts = card == null ? null : card.facts();
    try {
      if (facts != null && dossier(id).facts().isEmpty() && facts.identity().address() != null) {
        ledger.commit(Entry.about(now, Entry.Type.SEEN, id, facts, null, "", null));
      }
      ledger.commit(Entry.about(now, type, id, facts, code, text, Site.operator()));
    } catch (IOException e) {
      throw new Failure(ledger.explain(e));
    }
  }
}
