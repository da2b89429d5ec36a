package gpukeeper.health.verdict;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.detect.DriverRules;
import gpukeeper.health.detect.FailedStarts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Ranks the cards by their failures, and tells whether these go with the card or with the slot. */
public final class Offenders {
  /** What the failures have in common. */
  public enum Pattern {
    FOLLOWS_CARD,
    STAYS_WITH_SLOT,
    /** The card failed in several slots, and other cards failed in one of them. */
    BOTH,
    /** One card in one slot: only a swap can tell. */
    UNDECIDED
  }

  /**
   * One card's failures.
   *
   * @param failures incidents, each of which may have shown as several faults
   * @param slots where it was at those times
   * @param otherCards those that failed in the same slots
   */
  public record Offender(
      String card,
      int failures,
      int losses,
      Instant last,
      List<String> slots,
      List<String> otherCards,
      Pattern pattern) {}

  private record Incident(String card, LedgerRecord fault, String slot) {}

  private Offenders() {}

  /** The worst first. {@code labels} are the site's names for places. */
  public static List<Offender> rank(List<LedgerRecord> entries, Map<PciAddress, String> labels) {
    List<Incident> incidents = incidents(entries, labels);
    Map<String, List<Incident>> byCard =
        incidents.stream().collect(groupingBy(Incident::card, LinkedHashMap::new, toList()));
    return byCard.values().stream()
        .map(own -> offender(own, incidents))
        .sorted(
            Comparator.comparingInt(Offender::failures)
                .thenComparingInt(Offender::losses)
                .thenComparing(Offender::last)
                .reversed())
        .toList();
  }

  private static Offender offender(List<Incident> own, List<Incident> all) {
    LedgerRecord last = own.get(own.size() - 1).fault();
    List<String> slots = own.stream().map(Incident::slot).distinct().toList();
    // A card known only by its address may well be this one.
    List<Incident> others =
        all.stream()
            .filter(other -> slots.contains(other.slot()) && !other.card().equals(last.card()))
            .filter(other -> hasUuid(other.fault()) && hasUuid(last))
            .toList();
    Pattern pattern =
        slots.size() > 1
            ? (others.isEmpty() ? Pattern.FOLLOWS_CARD : Pattern.BOTH)
            : (others.isEmpty() ? Pattern.UNDECIDED : Pattern.STAYS_WITH_SLOT);
    int losses =
        own.stream()
            .mapToInt(incident -> Objects.requireNonNull(incident.fault().severity()).loss())
            .max()
            .orElse(0);
    return new Offender(
        last.card(),
        Math.max(own.size(), losses),
        losses,
        last.time(),
        slots,
        others.stream().map(Incident::card).distinct().toList(),
        pattern);
  }

  /** A card fails once until it is released or the node reboots. */
  private static List<Incident> incidents(
      List<LedgerRecord> entries, Map<PciAddress, String> labels) {
    Map<PciAddress, String> names = new HashMap<>();
    entries.stream()
        .filter(entry -> entry.address() != null && entry.slot() != null)
        .forEach(entry -> names.put(entry.address(), entry.slot()));
    Map<List<String>, Integer> open = new HashMap<>();
    Set<List<String>> released = new HashSet<>();
    List<Incident> incidents = new ArrayList<>();
    for (LedgerRecord entry : entries) {
      List<String> key = List.of(entry.card(), entry.boot());
      PciAddress address = entry.address();
      if (entry.type() == LedgerRecord.Type.RELEASE) {
        released.add(key);
      } else if (address != null && isFailure(entry) && !startedAfterAll(entry, entries)) {
        String slot =
            entry.slot() != null ? entry.slot() : names.getOrDefault(address, address.toString());
        Incident incident = new Incident(entry.card(), entry, labels.getOrDefault(address, slot));
        Integer earlier = open.get(key);
        boolean afterRelease = released.remove(key);
        if (earlier == null || (afterRelease && (entry.isLoss() || entry.sequence() != null))) {
          open.put(key, incidents.size());
          incidents.add(incident);
        } else if (entry.isLoss()) {
          incidents.set(earlier, incident);
        }
      }
    }
    // A loss under a bare address is filed again once the card there gives its UUID.
    List<LedgerRecord> named =
        entries.stream().filter(entry -> entry.isLoss() && hasUuid(entry)).toList();
    incidents.removeIf(
        incident ->
            !hasUuid(incident.fault())
                && named.stream().anyMatch(loss -> isSameEvent(loss, incident.fault())));
    return incidents;
  }

  private static boolean startedAfterAll(LedgerRecord fault, List<LedgerRecord> entries) {
    return FailedStarts.BEFORE_ANSWERING.equals(fault.part())
        && entries.stream()
            .filter(end -> end.type() == LedgerRecord.Type.CLEARED)
            .filter(end -> fault.partOrWhole().equals(end.part()))
            .anyMatch(end -> end.card().equals(fault.card()) && end.boot().equals(fault.boot()));
  }

  private static boolean hasUuid(LedgerRecord entry) {
    return entry.card().startsWith("GPU-");
  }

  private static boolean isSameEvent(LedgerRecord one, LedgerRecord other) {
    return one.time().equals(other.time()) && Objects.equals(one.address(), other.address());
  }

  /**
   * Being taken out or unsupported is no failure, and a reboot is asked for through innocent cards
   * too.
   */
  private static boolean isFailure(LedgerRecord entry) {
    return entry.severity() != null
        && entry.severity().health() == Health.FAILED
        && Stream.of(DriverRules.MISSING, DriverRules.SUPPORT_DROPPED, DriverRules.REBOOT_REQUIRED)
            .noneMatch(rule -> rule.code().equals(entry.code()));
  }
}
