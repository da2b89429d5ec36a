package gpukeeper.health;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The records about one card, or about the node, that still count. */
public final class Dossier {
  /** Enough for any limit on losses. The lifetime count is in the last of them. */
  public static final int LOSSES_KEPT = 100;

  /** A record and its place in the ledger. Clocks can be set back, so order is by place. */
  public record Filed(long place, Entry entry) {}

  private final Map<Entry.Type, Filed> lastOfType = new HashMap<>();
  private final Map<String, Filed> lastFault = new TreeMap<>();
  private final Map<String, Filed> lastCleared = new HashMap<>();
  private final List<Filed> losses = new ArrayList<>();

  void add(Filed filed) {
    Entry entry = filed.entry();
    switch (entry.type()) {
      case FAULT -> lastFault.put(entry.code(), filed);
      case CLEARED -> lastCleared.put(entry.code(), filed);
      default -> lastOfType.put(entry.type(), filed);
    }
    if (entry.isLoss()) {
      losses.add(filed);
      if (losses.size() > LOSSES_KEPT) {
        losses.remove(0);
      }
    }
  }

  Stream<Filed> all() {
    return Stream.of(lastOfType.values(), lastFault.values(), lastCleared.values(), losses)
        .flatMap(part -> part.stream());
  }

  Optional<Entry> lastSeen() {
    return Optional.ofNullable(lastOfType.get(Entry.Type.SEEN)).map(Filed::entry);
  }

  long lastSeenAt() {
    return placeOf(lastOfType.get(Entry.Type.SEEN));
  }

  boolean seenIn(String boot) {
    return lastSeen().filter(seen -> seen.boot().equals(boot)).isPresent();
  }

  /** Whether the driver did not list it when that was last known in this boot. */
  boolean missingIn(String boot) {
    Filed fault = lastFault.get("missing");
    return fault != null
        && fault.entry().boot().equals(boot)
        && fault.place() > placeOf(lastCleared.get("missing"));
  }

  public Optional<CardFacts> facts() {
    return lastSeen().map(Entry::facts);
  }

  Optional<Entry> lastFault(String code) {
    return Optional.ofNullable(lastFault.get(code)).map(Filed::entry);
  }

  /** Oldest first. */
  public List<Filed> openFaults(String boot, Rules rules) {
    List<Filed> open = new ArrayList<>();
    for (String code : lastFault.keySet()) {
      openFault(code, boot, rules).ifPresent(open::add);
    }
    open.sort(Comparator.comparingLong(Filed::place));
    return open;
  }

  Optional<Filed> openFault(String code, String boot, Rules rules) {
    Filed fault = lastFault.get(code);
    if (fault == null || fault.place() < Math.max(releasedAt(), placeOf(lastCleared.get(code)))) {
      return Optional.empty();
    }
    Rule rule = rules.get(code);
    boolean current = fault.entry().boot().equals(boot) || rule.outlastsReboot();
    return current && rule.health() != Health.HEALTHY ? Optional.of(fault) : Optional.empty();
  }

  public Optional<Filed> quarantine() {
    return sinceRelease(lastOfType.get(Entry.Type.QUARANTINE));
  }

  /** The only actions that a dossier is given are those of {@link DrainRecords}. */
  public Optional<Entry> lastDrainRecord() {
    return Optional.ofNullable(lastOfType.get(Entry.Type.ACTION)).map(Filed::entry);
  }

  Optional<Entry> drain() {
    return lastDrainRecord().filter(entry -> DrainRecords.BEGUN.equals(entry.code()));
  }

  Optional<Filed> repeatOffence() {
    return sinceRelease(lastOfType.get(Entry.Type.REPEAT_OFFENDER));
  }

  Optional<Entry> lastLoss() {
    return losses.isEmpty() ? Optional.empty() : Optional.of(losses.get(losses.size() - 1).entry());
  }

  boolean lostSinceRelease() {
    return !losses.isEmpty() && losses.get(losses.size() - 1).place() > releasedAt();
  }

  List<Entry> lossesSinceRelease() {
    return losses.stream().filter(loss -> loss.place() > releasedAt()).map(Filed::entry).toList();
  }

  public int lifetimeLosses() {
    return lastLoss().map(loss -> Objects.requireNonNull(loss.severity()).loss()).orElse(0);
  }

  public int lossesSince(Instant time) {
    return (int) losses.stream().filter(loss -> loss.entry().time().isAfter(time)).count();
  }

  long releasedAt() {
    return placeOf(lastOfType.get(Entry.Type.RELEASE));
  }

  private Optional<Filed> sinceRelease(@Nullable Filed filed) {
    return placeOf(filed) > releasedAt() ? Optional.ofNullable(filed) : Optional.empty();
  }

  private static long placeOf(@Nullable Filed filed) {
    return filed == null ? -1 : filed.place();
  }
}
