package gpukeeper.maintenance.bundle;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.health.CardFacts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult;
import gpukeeper.health.Wear;
import gpukeeper.health.inventory.Location;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Offenders;
import gpukeeper.health.verdict.Offenders.Offender;
import gpukeeper.installation.Installation;
import gpukeeper.ledger.Recordings;
import gpukeeper.maintenance.CardReset;
import gpukeeper.util.Text;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the ledger from its start for what concerns one card. */
final class CardStory {
  /** The node's faults that may be the cause of a card's, or its effect. */
  private static final Set<String> OF_THE_NODE =
      Set.of(
          "driver-silent",
          "node-reboot-required",
          "nvswitch-fatal",
          "nvswitch-port",
          "fabric-failed",
          "power-or-cooling");

  private static final Set<String> RESETS = Set.of(ServiceRecords.RESET, CardReset.FAILED);
  private static final Pattern REBOOT =
      Pattern.compile("\\w+-((?:reboot|power-cycle)(?:-failed)?)");

  final Faults reader;

  private final String id;
  private final CardFacts facts;
  private final Location place;
  private final List<LedgerRecord> entries;
  private final Map<String, Bundle.Count> memory = new TreeMap<>();
  private final List<Bundle.Fault> faults = new ArrayList<>();
  private final List<Bundle.Test> tests = new ArrayList<>();
  private final List<Bundle.Event> events = new ArrayList<>();
  private final Map<String, @Nullable String> driverByBoot = new HashMap<>();
  private final Set<String> boots = new HashSet<>();
  private boolean inNode;

  CardStory(
      String id,
      CardFacts facts,
      Map<PciAddress, String> labels,
      List<LedgerRecord> entries,
      Recordings recordings,
      Consumer<String> warn) {
    this.id = id;
    this.facts = facts;
    place = Location.of(facts, labels);
    this.entries = entries;
    List<PciAddress> places = new ArrayList<>(facts.placement().path());
    entries.stream()
        .filter(entry -> entry.card().equals(id) && entry.address() != null)
        .forEach(entry -> places.add(entry.address()));
    reader = new Faults(recordings, places, warn);
    entries.forEach(this::read);
  }

  private void read(LedgerRecord entry) {
    Wear wear = entry.facts() == null ? null : entry.facts().wear();
    if (wear != null && wear.boot().equals(entry.boot())) {
      driverByBoot.put(wear.boot(), wear.driver());
    }
    // Also one that nobody asked us for.
    if (boots.add(entry.boot()) && inNode && !faults.isEmpty()) {
      events.add(new Bundle.Event(entry.time(), "boot", null));
    }
    if (entry.card().equals(id)) {
      inNode = entry.type() != LedgerRecord.Type.FORGET;
      ofCard(entry, wear);
    } else if (inNode && entry.card().equals(LedgerRecord.NODE)) {
      ofNode(entry);
    }
  }

  private void ofCard(LedgerRecord entry, @Nullable Wear wear) {
    TestResult test = entry.test();
    if (wear != null) {
      wear.counts().forEach((field, n) -> memory.put(field, new Bundle.Count(n, wear.time())));
    } else if (test != null) {
      tests.add(
          new Bundle.Test(
              entry.time(),
              test.outcome(),
              test.builtIn(),
              test.seconds(),
              test.memoryBytes(),
              test.speeds(),
              Nameless.problem(test, entry.text()).orElse(null)));
    } else if (entry.type() == LedgerRecord.Type.FAULT) {
      faults.add(reader.of(entry, driverByBoot.get(entry.boot())));
    } else if (entry.type() == LedgerRecord.Type.ACTION) {
      if (RESETS.contains(String.valueOf(entry.code()))) {
        events.add(new Bundle.Event(entry.time(), String.valueOf(entry.code()), null));
      }
    } else if (entry.type() != LedgerRecord.Type.SEEN) {
      events.add(new Bundle.Event(entry.time(), Text.word(entry.type()), entry.code()));
    }
  }

  private void ofNode(LedgerRecord entry) {
    String code = String.valueOf(entry.code());
    Matcher reboot = REBOOT.matcher(code);
    if (entry.type() == LedgerRecord.Type.FAULT && OF_THE_NODE.contains(code)) {
      faults.add(reader.of(entry, driverByBoot.get(entry.boot())));
    } else if (entry.type() == LedgerRecord.Type.ACTION && reboot.matches() && !faults.isEmpty()) {
      events.add(new Bundle.Event(entry.time(), reboot.group(1), null));
    }
  }

  /** {@code node} is how things stand now, if that could be learnt. */
  Bundle bundle(Optional<Report> node, boolean simulated, Instant time) {
    Optional<GpuReport> now = node.flatMap(it -> it.gpu(id));
    for (Reading reading : Wear.READINGS) {
      now.map(gpu -> gpu.readings().get(reading.field()))
          .map(value -> new Bundle.Count(value.longValue(), node.orElseThrow().time()))
          .ifPresent(count -> memory.put(reading.field(), count));
    }
    Optional<Offender> offender =
        Offenders.rank(entries, Map.of()).stream().filter(it -> it.card().equals(id)).findFirst();
    GpuIdentity identity = facts.identity();
    return new Bundle(
        Bundle.VERSION,
        time,
        Installation.VERSION,
        simulated,
        new Bundle.Gpu(
            id,
            identity.name(),
            identity.serial(),
            identity.partNumber(),
            identity.vbios(),
            facts.wear() == null ? null : facts.wear().driver(),
            identity.address(),
            place.pciPath(),
            place.label() == null ? place.slot() : place.label(),
            place.moduleId(),
            place.rackPosition()),
        node.map(it -> it.driver().version()).orElse(null),
        now.map(GpuReport::health).orElse(null),
        now.stream().flatMap(it -> it.findings().stream()).map(Finding::code).distinct().toList(),
        memory,
        offender.map(Offender::failures).orElse(0),
        offender.map(Offender::losses).orElse(0),
        offender.map(Offender::pattern).orElse(null),
        faults,
        tests,
        events);
  }
}
