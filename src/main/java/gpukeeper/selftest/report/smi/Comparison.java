package gpukeeper.selftest.report.smi;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.smi.Counterparts.Counterpart;
import gpukeeper.selftest.report.smi.Counterparts.Tolerance;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One card as nvidia-smi printed it, against what gpukeeper read just before and after. */
public final class Comparison {
  /** The energy counter moves in steps of up to a tenth of a second. */
  private static final double SHORTEST_ENERGY_SECONDS = 1;

  /** How one figure came out. */
  public enum Outcome {
    SAME("agree"),
    /** Apart from {@link #SAME}, since a wrong unit or field would pass too. */
    BOTH_ZERO("are zero in both"),
    DIFFERENT("differ"),
    ONLY_GPUKEEPER("are N/A only in nvidia-smi"),
    ONLY_SMI("are absent only in gpukeeper"),
    UNREADABLE("have a text of nvidia-smi's that is not understood"),
    NEITHER("are absent in both"),
    NOT_PRINTED("are not printed by this nvidia-smi"),
    NO_COUNTERPART("have no counterpart"),
    UNMAPPED("have not been given a counterpart yet");

    public final String phrase;

    Outcome(String phrase) {
      this.phrase = phrase;
    }

    public boolean disagrees() {
      return this == DIFFERENT || this == ONLY_GPUKEEPER || this == ONLY_SMI || this == UNREADABLE;
    }
  }

  /**
   * One figure. A side that has none is empty.
   *
   * @param source nvidia-smi's key, or why there is none
   */
  public record Row(
      int gpu, String subject, Outcome outcome, String ours, String theirs, String source) {}

  private final GpuView before;
  private final SmiOutput smi;
  private final GpuView after;
  private final String uuid;
  private final List<Row> rows = new ArrayList<>();

  private Comparison(GpuView before, SmiOutput smi, GpuView after) {
    this.before = before;
    this.smi = smi;
    this.after = after;
    this.uuid = Objects.requireNonNullElse(after.identity().uuid(), "");
  }

  public static List<Row> of(String driver, GpuView before, SmiOutput smi, GpuView after) {
    Comparison card = new Comparison(before, smi, after);
    card.identity(driver, after.identity());
    Reading.ALL.forEach(card::reading);
    ExtraCounterparts.rows().forEach(card::extra);
    card.indirectly();
    card.links();
    card.occupants();
    return List.copyOf(card.rows);
  }

  private void identity(String driver, GpuIdentity card) {
    String known = smi.uuids().contains(uuid) ? uuid : "N/A";
    text("uuid", card.uuid(), "uuid", known);
    text("driver", driver, "driver_version");
    text("index", after.index(), "index");
    text("name", card.name(), "name");
    text("serial", card.serial(), "serial", text -> text.equals("0") ? "N/A" : text);
    text("part number", card.partNumber(), "Board Part Number");
    text("vbios", card.vbios(), "vbios_version");
    text("PCI address", card.address(), "pci.bus_id", Comparison::address);
    text("minor", card.minor(), "Minor Number");
    // gpukeeper drops the 0 or 1 that plug-in cards give, which names no socket.
    text(
        "module id",
        card.moduleId(),
        first("Module ID").isEmpty() ? "Platform Info/Module Id" : "Module ID",
        text -> card.moduleId() == null && text.matches("[01]") ? "N/A" : text);
    text(
        "rack position",
        card.rackPosition(),
        "Platform Info/Chassis Serial Number",
        chassis ->
            "chassis %s, slot %s, tray %s"
                .formatted(
                    chassis,
                    first("Platform Info/Slot Number"),
                    first("Platform Info/Tray Index")));
  }

  private void reading(Reading reading) {
    Counterpart counterpart = Counterparts.of(reading).orElse(null);
    if (counterpart != null) {
      number(reading.field(), view -> view.get(reading), counterpart);
    } else {
      String why = Counterparts.whyNone(reading).orElse("");
      Outcome outcome = why.isEmpty() ? Outcome.UNMAPPED : Outcome.NO_COUNTERPART;
      add(reading.field(), outcome, Figure.spell(after.get(reading)), "", why);
    }
  }

  private void extra(ExtraCounterparts.Row row) {
    String key = GpuView.key(row.extra());
    number(
        key,
        view -> view.readings().getOrDefault(key, Double.NaN) * row.scale(),
        row.counterpart());
  }

  private void indirectly() {
    double seconds = after.seconds() - before.seconds();
    if (seconds >= SHORTEST_ENERGY_SECONDS) {
      double watts = (after.get(Reading.ENERGY) - before.get(Reading.ENERGY)) / seconds;
      if (!Double.isNaN(watts)) {
        number("energy's rise in watts", view -> watts, Counterparts.MEAN_POWER);
      }
    }
    for (int part = 0; part < Counterparts.FABRIC_HEALTH.size(); part++) {
      double place = 1 << (2 * part);
      number(
          Reading.FABRIC_HEALTH_MASK.field() + ".part" + part,
          view -> Math.floor(view.get(Reading.FABRIC_HEALTH_MASK) / place) % 4,
          Counterparts.FABRIC_HEALTH.get(part));
    }
  }

  private void links() {
    Stream<String> up =
        smi.texts(uuid, "nvlink -s").stream()
            .filter(text -> text.endsWith("/s"))
            .map(text -> text.split(" ", 2)[0]);
    List<NvLink> ours = after.links().stream().filter(NvLink::up).toList();
    // In MIG mode nvidia-smi names the card, and refuses to list its links.
    String proof = after.get(Reading.MIG_ENABLED) == 1 ? "" : "/GPU";
    set(
        "NVLinks that are up",
        ours.stream().map(NvLink::number),
        "nvlink -s",
        "nvlink -s" + proof,
        up);

    // gpukeeper keeps no address for a link that ends at a switch.
    Map<String, String> peers =
        ours.stream()
            .filter(link -> !link.toSwitch())
            .collect(
                Collectors.toMap(
                    link -> String.valueOf(link.number()),
                    link -> Objects.toString(link.peer(), "unknown"),
                    (one, again) -> one));
    set(
        "NVLink peers",
        peers.entrySet().stream().map(link -> link.getKey() + ">" + link.getValue()),
        "nvlink -p",
        "nvlink -p" + proof,
        smi.texts(uuid, "nvlink -p").stream()
            .map(text -> text.split(" ", 2))
            .filter(halves -> halves.length == 2 && peers.containsKey(halves[0]))
            .map(halves -> halves[0] + ">" + address(halves[1])));
  }

  private void occupants() {
    set(
        "MIG instances",
        after.instances().stream().map(GpuView.Mig::uuid),
        "-L",
        "-L/GPU",
        smi.texts(uuid, "-L/MIG").stream());
    if (!after.instances().isEmpty()) {
      number(
          "MIG instances' memory",
          view -> view.instances().stream().mapToDouble(mig -> orNan(mig.totalBytes())).sum(),
          memory(
              after.instances().size(),
              "MIG Device/Shared FB Memory Usage/Total",
              "MIG Device/FB Memory Usage/Total"));
    }
    List<String> pids = smi.texts(uuid, "Processes/Process ID");
    set(
        "processes",
        Objects.requireNonNullElse(after.pids(), List.<Long>of()).stream(),
        "Processes/Process ID",
        pids.isEmpty() ? "Processes" : "Processes/Process ID",
        pids.stream());
    number(
        "processes' memory",
        view -> orNan(view.processBytes()),
        memory(pids.size(), "Processes/Process ID/Used GPU Memory"));
  }

  /** nvidia-smi rounds each part of a sum. */
  private static Counterpart memory(int parts, String... keys) {
    Tolerance each = Counterparts.MEBIBYTES;
    return new Counterpart(new Tolerance(parts * each.absolute(), 0), Map.of(), List.of(keys));
  }

  private void number(String subject, ToDoubleFunction<GpuView> ours, Counterpart counterpart) {
    Figure theirs = counterpart.in(smi, uuid);
    double last = ours.applyAsDouble(after);
    double earlier = ours.applyAsDouble(before);
    double first = Double.isNaN(earlier) ? last : earlier;
    Outcome outcome;
    if (Double.isNaN(last) || Double.isNaN(theirs.value())) {
      boolean unreadable = Double.isNaN(theirs.value()) && Figure.isAvailable(theirs.text());
      outcome = unreadable ? Outcome.UNREADABLE : oneSided(!Double.isNaN(last), theirs.text());
    } else if (!counterpart.tolerance().allows(first, theirs.value(), last)) {
      outcome = Outcome.DIFFERENT;
    } else {
      outcome = last == 0 && theirs.value() == 0 ? Outcome.BOTH_ZERO : Outcome.SAME;
    }
    String from = Double.compare(first, last) == 0 ? "" : Figure.spell(first) + " to ";
    String shown = Double.isNaN(last) ? "" : from + Figure.spell(last);
    add(subject, outcome, shown, theirs.text(), theirs.key());
  }

  private void text(String subject, @Nullable Object ours, String key) {
    text(subject, ours, key, text -> text);
  }

  private void text(
      String subject, @Nullable Object ours, String key, UnaryOperator<String> spell) {
    String printed = first(key);
    text(subject, ours, key, Figure.isAvailable(printed) ? spell.apply(printed) : printed);
  }

  private void text(String subject, @Nullable Object ours, String key, String theirs) {
    Outcome outcome = oneSided(ours != null, theirs);
    if (ours != null && Figure.isAvailable(theirs)) {
      outcome = ours.toString().equals(theirs) ? Outcome.SAME : Outcome.DIFFERENT;
    }
    add(subject, outcome, Objects.toString(ours, ""), theirs, key);
  }

  /** {@code proof} is a key that is there whenever the list was printed, even if it is empty. */
  private void set(
      String subject, Stream<?> ours, String key, String proof, Stream<String> theirs) {
    String mine = joined(ours);
    String printed = joined(theirs);
    boolean none = printed.isEmpty() && !first(proof).isEmpty();
    text(subject, mine.isEmpty() ? null : mine, key, none ? "-" : printed);
  }

  private static Outcome oneSided(boolean weHaveIt, String theirs) {
    if (!weHaveIt) {
      return Figure.isAvailable(theirs) ? Outcome.ONLY_SMI : Outcome.NEITHER;
    }
    return theirs.isEmpty() ? Outcome.NOT_PRINTED : Outcome.ONLY_GPUKEEPER;
  }

  private void add(String subject, Outcome outcome, String ours, String theirs, String source) {
    rows.add(new Row(after.index(), subject, outcome, ours, theirs, source));
  }

  private String first(String key) {
    return smi.texts(uuid, key).stream().findFirst().orElse("");
  }

  private static String joined(Stream<?> members) {
    return members.map(String::valueOf).distinct().sorted().collect(Collectors.joining(" "));
  }

  private static String address(String text) {
    return PciAddress.parse(text).map(PciAddress::toString).orElse("unknown");
  }

  private static double orNan(@Nullable Double value) {
    return value == null ? Double.NaN : value;
  }
}
