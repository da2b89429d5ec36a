package gpukeeper.maintenance.bundle;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.detect.DriverRules;
import gpukeeper.maintenance.Speeds;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A bundle on one page, for someone who has never heard of gpukeeper. */
final class Summary {
  private static final int COLUMNS = 100;
  private static final int FAULTS = 6;
  private static final int TESTS = 3;
  private static final int EVIDENCE_LINES = 3;
  private static final Pattern EVIDENCE_LINE = Pattern.compile(".{1,82}(?: |$)|.{82}");
  private static final List<String> REMEDIES =
      List.of("reset", "reset-failed", "reboot", "power-cycle", "power-cycle-failed", "boot");
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT).withZone(ZoneOffset.UTC);

  private final Bundle bundle;
  private final List<String> page = new ArrayList<>();

  private Summary(Bundle bundle) {
    this.bundle = bundle;
  }

  static String of(Bundle bundle) {
    Summary summary = new Summary(bundle);
    summary.card();
    summary.memory();
    summary.faults();
    summary.lastFailure();
    summary.tests();
    summary.remedies();
    summary.page.addAll(List.of("", "bundle.json has every fault with its kernel lines."));
    return summary.page.stream()
        .map(line -> line.length() > COLUMNS ? line.substring(0, COLUMNS - 3) + "..." : line)
        .collect(joining("\n", "", "\n"));
  }

  private void section(String title, Table table) {
    List<String> lines = table.lines("  ");
    page.addAll(List.of("", title));
    page.addAll(lines.isEmpty() ? List.of("  None on record") : lines);
  }

  private void card() {
    Bundle.Gpu gpu = bundle.gpu();
    page.add(
        "%sGPU support bundle of %s, by gpukeeper %s. Times are UTC."
            .formatted(
                bundle.simulated() ? "SIMULATED " : "", time(bundle.time()), bundle.gpukeeper()));
    String slot =
        Stream.of(
                gpu.slot(),
                gpu.moduleId() == null ? null : "module " + gpu.moduleId(),
                gpu.rackPosition())
            .filter(Objects::nonNull)
            .collect(joining(", "));
    String state =
        bundle.health() == null
            ? "not among this node's cards"
            : Text.word(bundle.health())
                + (bundle.codes().isEmpty() ? "" : ": " + String.join(", ", bundle.codes()));
    section(
        "Card",
        new Table()
            .row("Model", known(gpu.name()))
            .row("Serial", known(gpu.serial()))
            .row("Part number", known(gpu.partNumber()))
            .row("VBIOS", known(gpu.vbios()))
            .row("UUID", gpu.id().startsWith("GPU-") ? gpu.id() : "unknown")
            .row("Driver", known(bundle.driver() != null ? bundle.driver() : gpu.lastDriver()))
            .row("Slot", known(slot))
            .row("PCI address", known(gpu.address()))
            .row(
                "PCI path",
                known(gpu.pciPath().stream().map(PciAddress::toString).collect(joining(" > "))))
            .row("State now", state));
  }

  private void memory() {
    Table table = new Table();
    pair(
        table, "Remapped rows", Reading.REMAPPED_ROWS_CORRECTED, Reading.REMAPPED_ROWS_UNCORRECTED);
    pair(
        table, "Retired pages", Reading.RETIRED_PAGES_CORRECTED, Reading.RETIRED_PAGES_UNCORRECTED);
    pair(
        table,
        "ECC errors, lifetime",
        Reading.ECC_LIFETIME_CORRECTED,
        Reading.ECC_LIFETIME_UNCORRECTED);
    pair(table, "ECC errors, volatile", Reading.ECC_CORRECTED, Reading.ECC_UNCORRECTED);
    pair(table, "SRAM errors, volatile", Reading.SRAM_ECC_CORRECTED, Reading.SRAM_ECC_UNCORRECTED);
    flag(table, "Row remap failed", Reading.REMAP_FAILED);
    flag(table, "Row remap pending", Reading.REMAP_PENDING);
    flag(table, "Page retirement pending", Reading.RETIREMENT_PENDING);
    flag(table, "SRAM threshold exceeded", Reading.SRAM_THRESHOLD_EXCEEDED);
    flag(table, "Memory unrepairable", Reading.MEMORY_UNREPAIRABLE);
    section("Memory", table);
  }

  private void pair(Table table, String name, Reading corrected, Reading uncorrected) {
    String both =
        "%s correctable, %s uncorrectable"
            .formatted(
                known(count(corrected).map(Bundle.Count::value).orElse(null)),
                known(count(uncorrected).map(Bundle.Count::value).orElse(null)));
    count(uncorrected)
        .or(() -> count(corrected))
        .ifPresent(count -> table.row(name, both, "read " + time(count.time())));
  }

  private void flag(Table table, String name, Reading flag) {
    count(flag)
        .ifPresent(
            it -> table.row(name, it.value() == 0 ? "no" : "YES", "read " + time(it.time())));
  }

  private Optional<Bundle.Count> count(Reading reading) {
    return Optional.ofNullable(bundle.memory().get(reading.field()));
  }

  /** The gravest kinds, and of those the latest. */
  private void faults() {
    List<List<Bundle.Fault>> kinds =
        bundle.faults().stream()
            .collect(groupingBy(Bundle.Fault::code, LinkedHashMap::new, toList()))
            .values()
            .stream()
            .sorted(
                Comparator.comparing((List<Bundle.Fault> kind) -> last(kind).health())
                    .thenComparing(kind -> last(kind).time())
                    .reversed())
            .toList();
    Table table = new Table();
    for (List<Bundle.Fault> kind : kinds.subList(0, Math.min(FAULTS, kinds.size()))) {
      Bundle.Fault fault = last(kind);
      table.row(
          kind.size() + " x",
          "last " + time(fault.time()),
          Text.word(fault.health()),
          (fault.ofNode() ? "Node: " : "") + fault.meaning());
    }
    section("Faults" + more(kinds.size() - FAULTS, "more kinds"), table);
    if (bundle.pattern() != null) {
      page.add(
          switch (bundle.pattern()) {
            case FOLLOWS_CARD -> "  The failures followed this card from slot to slot.";
            case STAYS_WITH_SLOT -> "  Other cards have failed in the same slot.";
            case BOTH -> "  It failed in several slots, and other cards have failed there too.";
            case UNDECIDED -> "  It has failed in one slot only, where no other card has.";
          });
    }
  }

  /** One incident shows as several faults. The one with the samples came first. */
  private void lastFailure() {
    List<Bundle.Fault> all =
        bundle.faults().stream()
            .filter(it -> !it.ofNode() && it.health() == Health.FAILED)
            .toList();
    // A card that is pulled for its failure goes missing too.
    List<Bundle.Fault> whilePresent =
        all.stream().filter(it -> !it.code().equals(DriverRules.MISSING.code())).toList();
    List<Bundle.Fault> failures = whilePresent.isEmpty() ? all : whilePresent;
    if (failures.isEmpty()) {
      return;
    }
    Instant begun = last(failures).time().minusSeconds(10);
    List<Bundle.Fault> incident =
        failures.stream()
            .filter(it -> it.time().isAfter(begun) && it.boot().equals(last(failures).boot()))
            .toList();
    Bundle.Fault fault =
        incident.stream()
            .filter(it -> it.evidence() != null && it.evidence().startsWith("NVRM"))
            .findFirst()
            .orElse(incident.get(0));
    Table table =
        new Table().row("Fault", fault.meaning()).row("Driver then", known(fault.driver()));
    Matcher line = EVIDENCE_LINE.matcher(Objects.requireNonNullElse(fault.evidence(), ""));
    for (int row = 0; row < EVIDENCE_LINES && line.find(); row++) {
      table.row(row == 0 ? "Evidence" : "", line.group());
    }
    incident.stream()
        .map(Bundle.Fault::minuteBefore)
        .filter(Objects::nonNull)
        .findFirst()
        .ifPresent(
            minute ->
                table
                    .row("Minute before", ranges(minute.ranges()))
                    .row(
                        "",
                        "%d samples over %.0f s, in %s"
                            .formatted(minute.samples(), minute.seconds(), minute.file())));
    section("Last failure, at " + time(fault.time()), table);
  }

  private static String ranges(Map<String, Bundle.Range> ranges) {
    return Stream.of(
            range(ranges.get(Reading.POWER.field()), 1, "W"),
            range(ranges.get(Reading.TEMPERATURE.field()), 1, "C"),
            range(ranges.get(Reading.UTILIZATION.field()), 100, "% busy"),
            range(ranges.get(Reading.MEMORY_USED.field()), 1.0 / (1 << 20), "MiB"))
        .flatMap(Optional::stream)
        .collect(joining(", "));
  }

  private static Optional<String> range(Bundle.@Nullable Range range, double scale, String unit) {
    return Optional.ofNullable(range)
        .map(
            it ->
                Math.round(it.lowest() * scale)
                    + " to "
                    + Math.round(it.highest() * scale)
                    + " "
                    + unit);
  }

  private void tests() {
    Table table = new Table();
    int earlier = Math.max(0, bundle.tests().size() - TESTS);
    for (Bundle.Test test : bundle.tests().subList(earlier, bundle.tests().size())) {
      String found = Objects.requireNonNullElse(test.problem(), Speeds.words(test.speeds()));
      table.row(
          time(test.time()), Text.word(test.outcome()), test.builtIn() ? found : "the site's test");
    }
    section("Tests" + more(earlier, "earlier"), table);
  }

  private void remedies() {
    Table table = new Table();
    for (String remedy : REMEDIES) {
      List<Bundle.Event> tried =
          bundle.events().stream().filter(it -> it.event().equals(remedy)).toList();
      if (!tried.isEmpty()) {
        table.row(
            tried.size() + " x",
            "last " + time(last(tried).time()),
            remedy.equals("boot") ? "the node has booted again" : remedy.replace('-', ' '));
      }
    }
    section("Resets and reboots", table);
  }

  private static String more(int count, String what) {
    return count > 0 ? " (and " + count + " " + what + ")" : "";
  }

  private static <T> T last(List<T> items) {
    return items.get(items.size() - 1);
  }

  private static String known(@Nullable Object value) {
    return value == null || value.toString().isEmpty() ? "unknown" : value.toString();
  }

  private static String time(Instant time) {
    return TIME.format(time);
  }
}
