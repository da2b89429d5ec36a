package gpukeeper.maintenance.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.verdict.Finding;
import gpukeeper.installation.GpuArgument;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.installation.OneShotScan;
import gpukeeper.ledger.Recordings;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/**
 * The archive about one card.
 *
 * @param tables the samples before its faults, by their files' names
 */
public record SupportBundle(Bundle data, Map<String, String> tables) {
  /** {@code gpu} is an operator's word for a card that the node has or has had. */
  public static SupportBundle of(
      Installation installation, LedgerClient ledger, String gpu, Consumer<String> warn) {
    List<LedgerRecord> entries = new ArrayList<>(ledger.entries);
    Optional<Report> node = ledger.daemon.ifRunning();
    if (node.isEmpty()) {
      try {
        OneShotScan.Result scan = OneShotScan.of(installation, ledger.demo, true, null);
        entries.addAll(unrecorded(scan, ledger.entries));
        node = Optional.of(scan.report());
      } catch (Failure e) {
        warn.accept(e.getMessage() + " The bundle has only what the ledger knows.");
      }
    }
    GpuRef card = find(gpu, node, ledger);
    CardFacts facts =
        entries.stream()
            .filter(entry -> entry.card().equals(card.id()) && entry.facts() != null)
            .reduce((earlier, later) -> later)
            .map(LedgerRecord::facts)
            .orElseGet(() -> ledger.facts(card));
    PciAddress address = facts.identity().address();
    if (address != null) {
      // Root can read SMBIOS, and the daemon may not.
      Placement known = facts.placement();
      facts =
          facts.with(
              known.orElse(installation.system(ledger.demo).placement(address, known.path())));
    }
    return of(
        new CardStory(
            card.id(),
            facts,
            installation.labels(ledger.demo),
            entries,
            new Recordings(ledger.folder),
            warn),
        node,
        ledger.demo);
  }

  static SupportBundle of(CardStory story, Optional<Report> node, boolean simulated) {
    Instant now = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    return new SupportBundle(story.bundle(node, simulated, now), story.reader.tables);
  }

  /** What a daemon would have written down by now. */
  private static List<LedgerRecord> unrecorded(OneShotScan.Result scan, List<LedgerRecord> stored) {
    List<LedgerRecord> records = new ArrayList<>();
    var now = new LedgerRecord.Stamp(scan.report().time(), scan.report().boot());
    scan.facts()
        .forEach(
            (id, facts) ->
                records.add(
                    LedgerRecord.about(now, LedgerRecord.Type.SEEN, id, facts, null, "", null)));
    for (GpuReport gpu : scan.report().gpus()) {
      CardFacts facts = scan.facts().get(gpu.id());
      for (Finding finding : gpu.findings()) {
        boolean fault = finding.health() == Health.FAILED || finding.health() == Health.DEGRADED;
        if (fault
            && facts != null
            && stored.stream().noneMatch(it -> it.time().equals(finding.since()))) {
          records.add(
              LedgerRecord.fault(
                  now,
                  new Card(gpu.id(), facts, null),
                  finding.code(),
                  LedgerRecord.WHOLE,
                  finding.evidence(),
                  null,
                  new LedgerRecord.Severity(finding.health(), 0, 0, null)));
        }
      }
    }
    return records;
  }

  /** An address at which a card was swapped is ambiguous, since either may be the one to return. */
  private static GpuRef find(String argument, Optional<Report> node, LedgerClient ledger) {
    Map<String, GpuRef> cards = new LinkedHashMap<>();
    node.filter(it -> it.driver().state() == DriverStatus.State.UP)
        .map(it -> it.gpus().stream().map(GpuReport::ref).toList())
        .orElseGet(() -> ledger.cards(argument))
        .forEach(card -> cards.put(card.id(), card));
    for (LedgerRecord entry : ledger.entries) {
      if (entry.type() == LedgerRecord.Type.FORGET) {
        cards.putIfAbsent(
            entry.card(), new GpuRef(entry.card(), null, entry.address(), null, List.of()));
      }
    }
    return GpuArgument.theOne(argument, List.copyOf(cards.values()));
  }

  public String summary() {
    return Summary.of(data);
  }

  /** Unlike tar, zip has no place for the name of a file's owner. Closes {@code out}. */
  public void writeZip(OutputStream out) throws IOException {
    Map<String, String> files = new LinkedHashMap<>();
    files.put("summary.txt", summary());
    files.put("bundle.json", Json.whole(data) + "\n");
    files.putAll(tables);
    try (ZipOutputStream zip = new ZipOutputStream(out)) {
      for (Map.Entry<String, String> file : files.entrySet()) {
        zip.putNextEntry(new ZipEntry(file.getKey()));
        zip.write(file.getValue().getBytes(UTF_8));
      }
    }
  }
}
