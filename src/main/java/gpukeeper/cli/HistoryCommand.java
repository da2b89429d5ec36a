package gpukeeper.cli;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.inventory.Location;
import gpukeeper.health.verdict.Offenders;
import gpukeeper.health.verdict.Offenders.Offender;
import gpukeeper.installation.GpuArgument;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.jobs.JobFiles;
import gpukeeper.ledger.Recording;
import gpukeeper.ledger.Recordings;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "history",
    description =
        "Show faults and actions across reboots, the jobs that each fault hit, the repeat"
            + " offenders, and the minute before a fault.")
final class HistoryCommand extends Subcommand {
  private static final int LATEST = 40;

  private record Answer(
      boolean simulated,
      List<Map<String, Object>> entries,
      List<Offender> offenders,
      List<Recording> recordings) {}

  @Parameters(
      arity = "0..1",
      paramLabel = "GPU",
      description = GpuCommand.GPU_HELP + " An address shows every card that has sat there.")
  @Nullable String gpu;

  @Option(
      names = "--all",
      description = "Show every record and every recording, not only the latest.")
  boolean all;

  @Option(names = "--json", description = "Print JSON, with every record.")
  boolean json;

  HistoryCommand() {
    super(SOURCES);
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    LedgerClient ledger = new LedgerClient(installation, this::warn);
    Predicate<LedgerRecord> wanted = gpu == null ? entry -> true : about(gpu, ledger);
    List<LedgerRecord> entries =
        ledger.entries.stream()
            .filter(entry -> entry.isHistory() && wanted.test(entry))
            .filter(entry -> all || json || !isHold(entry))
            .toList();
    Map<PciAddress, String> labels =
        labelsByCardAddress(installation.labels(ledger.demo), ledger.entries);
    List<Offender> offenders =
        Offenders.rank(ledger.entries, labels).stream()
            .filter(
                offender ->
                    entries.stream().anyMatch(entry -> entry.card().equals(offender.card())))
            .toList();
    List<Recording> recordings = recordings(new Recordings(ledger.folder), entries);
    int shown = all || json ? entries.size() : Math.min(LATEST, entries.size());
    JobsHit jobs = new JobsHit(entries.subList(entries.size() - shown, entries.size()));
    jobs.read(new JobFiles(ledger.folder, installation.runFolder.path()), this::warn);
    if (json) {
      List<Map<String, Object>> told =
          entries.stream().map(entry -> Json.with(entry, "jobs", jobs.of(entry))).toList();
      Json.printWhole(new Answer(ledger.demo, told, offenders, recordings), out);
      return 0;
    }
    HistoryView view = new HistoryView(out, labels);
    view.printEntries(entries, shown, jobs);
    view.printOffenders(offenders);
    recordings.forEach(view::printRecording);
    return 0;
  }

  /** Each test and reset has two of these. */
  private static boolean isHold(LedgerRecord entry) {
    return entry.type() == LedgerRecord.Type.ACTION
        && (ServiceRecords.HOLD.equals(entry.code())
            || ServiceRecords.HOLD_ENDED.equals(entry.code()));
  }

  /** A site's label may be for a port above the card, and a record has only the card's address. */
  private static Map<PciAddress, String> labelsByCardAddress(
      Map<PciAddress, String> labels, List<LedgerRecord> entries) {
    Map<PciAddress, String> byCard = new HashMap<>(labels);
    for (LedgerRecord entry : entries) {
      String label = entry.facts() == null ? null : Location.of(entry.facts(), labels).label();
      if (label != null) {
        byCard.put(entry.address(), label);
      }
    }
    return byCard;
  }

  /** A forgotten card can still be named here. */
  private static Predicate<LedgerRecord> about(String argument, LedgerClient ledger) {
    Optional<PciAddress> address = PciAddress.parse(argument);
    if (address.isPresent()
        && ledger.entries.stream().anyMatch(entry -> address.get().equals(entry.address()))) {
      return entry -> address.get().equals(entry.address());
    }
    Map<String, GpuRef> cards = new LinkedHashMap<>();
    ledger.cards(argument).forEach(card -> cards.put(card.id(), card));
    for (LedgerRecord entry : ledger.entries) {

      if (entry.type() == LedgerRecord.Type.FORGET) {
        cards.putIfAbsent(
            entry.card(), new GpuRef(entry.card(), null, entry.address(), null, List.of()));
      }
    }
    String id = GpuArgument.theOne(argument, List.copyOf(cards.values())).id();
    return entry -> entry.card().equals(id);
  }

  /**
   * Without {@code --all}, only the latest of the gravest kind, and if possible one with samples.
   */
  private List<Recording> recordings(Recordings folder, List<LedgerRecord> entries) {
    Map<Path, LedgerRecord> faults = new LinkedHashMap<>();
    entries.stream()
        .filter(entry -> entry.severity() != null && Files.exists(folder.fileOf(entry)))
        .forEach(entry -> faults.putIfAbsent(folder.fileOf(entry), entry));
    List<LedgerRecord> chosen = new ArrayList<>(faults.values());
    if (!all) {
      chosen.sort(Comparator.comparing(entry -> Objects.requireNonNull(entry.severity()).health()));
      Collections.reverse(chosen);
    }
    List<Recording> recordings = new ArrayList<>();
    for (LedgerRecord fault : chosen) {
      try {
        Recording recording = folder.read(fault);
        if (!all && !recording.seconds().isEmpty()) {
          return List.of(recording);
        }
        recordings.add(recording);
      } catch (IOException e) {
        warn(
            "Cannot read the recording "
                + folder.fileOf(fault)
                + ": "
                + SafeFiles.explain(e)
                + ".");
      }
    }
    return all ? recordings : recordings.stream().limit(1).toList();
  }
}
