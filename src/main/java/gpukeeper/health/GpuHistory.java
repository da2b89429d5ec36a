package gpukeeper.health;

import gpukeeper.gpu.PciAddress;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The records about one card, or about the node, that still count. */
public final class GpuHistory {
  /** Enough for any limit on losses. The lifetime count is in the last of them. */
  public static final int LOSSES_KEPT = 100;

  /** A record and its place in the ledger. Clocks can be set back, so order is by place. */
  public record Filed(long place, LedgerRecord entry) {}

  public final ServiceHistory service = new ServiceHistory(this::releasedAt);

  private final Map<LedgerRecord.Type, Filed> lastOfType = new HashMap<>();
  private final Map<String, Filed> lastFault = new TreeMap<>();
  private final Map<String, Filed> lastCleared = new HashMap<>();
  private final Map<String, Filed> baselineRecords = new HashMap<>();
  private final List<Filed> losses = new ArrayList<>();
  private @Nullable Filed lastOfBrake;

  void add(Filed filed) {
    LedgerRecord entry = filed.entry();
    switch (entry.type()) {
      case FAULT -> lastFault.put(keyOf(entry), filed);
      case CLEARED -> lastCleared.put(keyOf(entry), filed);
      case ACTION -> {
        if (DrainRecords.include(entry)) {
          lastOfType.put(entry.type(), filed);
        } else if (ServiceRecords.include(entry)) {
          service.add(filed);
        } else if (BrakeRecords.include(entry)) {
          lastOfBrake = filed;
        } else {
          baselineRecords.put(entry.code(), filed);
        }
      }
      default -> lastOfType.put(entry.type(), filed);
    }
    if (entry.isLoss()) {
      losses.add(filed);
      if (losses.size() > LOSSES_KEPT) {
        losses.remove(0);
      }
    }
  }

  private static String keyOf(LedgerRecord entry) {
    return key(String.valueOf(entry.code()), entry.partOrWhole());
  }

  private static String key(String code, String part) {
    return part.equals(LedgerRecord.WHOLE) ? code : code + " " + part;
  }

  Stream<Filed> all() {
    Stream<Filed> latest =
        Stream.of(lastOfType, lastFault, lastCleared, baselineRecords)
            .flatMap(map -> map.values().stream());
    return Stream.of(latest, losses.stream(), service.all(), Stream.ofNullable(lastOfBrake))
        .flatMap(part -> part);
  }

  public Optional<LedgerRecord> lastSeen() {
    return Optional.ofNullable(lastOfType.get(LedgerRecord.Type.SEEN)).map(Filed::entry);
  }

  public long lastSeenAt() {
    return placeOf(lastOfType.get(LedgerRecord.Type.SEEN));
  }

  public boolean seenIn(String boot) {
    return lastSeen().filter(seen -> seen.boot().equals(boot)).isPresent();
  }

  /** Whether the fault held when that was last known in this boot, whatever was released since. */
  public boolean stoodIn(String boot, String code) {
    Filed fault = lastFault.get(code);
    return fault != null
        && fault.entry().boot().equals(boot)
        && fault.place() > placeOf(lastCleared.get(code));
  }

  public Optional<CardFacts> facts() {
    return lastSeen().map(LedgerRecord::facts);
  }

  /** What it had in another slot says nothing about this one. */
  public Baseline baseline(@Nullable PciAddress address) {
    Filed noted = baselineRecords.get(Baseline.NOTED);
    return placeOf(noted) > acceptedAt()
        ? at(address, noted).map(LedgerRecord::baseline).orElse(Baseline.NONE)
        : Baseline.NONE;
  }

  public boolean isAcceptedAt(@Nullable PciAddress address) {
    return at(address, baselineRecords.get(Baseline.ACCEPTED)).isPresent();
  }

  public Optional<LedgerRecord> lastAccept() {
    return Optional.ofNullable(baselineRecords.get(Baseline.ACCEPTED)).map(Filed::entry);
  }

  public long acceptedAt() {
    return placeOf(baselineRecords.get(Baseline.ACCEPTED));
  }

  private static Optional<LedgerRecord> at(@Nullable PciAddress address, @Nullable Filed filed) {
    return Optional.ofNullable(filed)
        .map(Filed::entry)
        .filter(it -> Objects.equals(it.address(), address));
  }

  public Optional<LedgerRecord> lastFault(String code, String part) {
    return Optional.ofNullable(lastFault.get(key(code, part))).map(Filed::entry);
  }

  public boolean wasCleared(String code, String part) {
    return placeOf(lastCleared.get(key(code, part))) > placeOf(lastFault.get(key(code, part)));
  }

  /** Oldest first. */
  public List<Filed> openFaults(Predicate<LedgerRecord> counts) {
    return lastFault.values().stream()
        .filter(fault -> isOpen(fault, counts))
        .sorted(Comparator.comparingLong(Filed::place))
        .toList();
  }

  public Optional<Filed> openFault(String code, String part, Predicate<LedgerRecord> counts) {
    return Optional.ofNullable(lastFault.get(key(code, part)))
        .filter(fault -> isOpen(fault, counts));
  }

  private boolean isOpen(Filed fault, Predicate<LedgerRecord> counts) {
    LedgerRecord entry = fault.entry();
    return fault.place() >= Math.max(releasedAt(), placeOf(lastCleared.get(keyOf(entry))))
        && counts.test(entry);
  }

  /** Open or not, those that neither a passed test nor a release has followed. */
  public Stream<Filed> faultsSinceProof() {
    long proved = service.provedAt();
    return lastFault.values().stream().filter(fault -> fault.place() > proved);
  }

  /** See {@link BrakeRecords#WITHHELD}. */
  public Optional<Filed> withholdingIn(String boot) {
    return Optional.ofNullable(lastOfBrake)
        .filter(it -> it.entry().boot().equals(boot))
        .filter(it -> BrakeRecords.WITHHELD.equals(it.entry().code()));
  }

  public Optional<Filed> quarantine() {
    return sinceRelease(lastOfType.get(LedgerRecord.Type.QUARANTINE));
  }

  public Optional<LedgerRecord> lastDrainRecord() {
    return Optional.ofNullable(lastOfType.get(LedgerRecord.Type.ACTION)).map(Filed::entry);
  }

  public Optional<LedgerRecord> drain() {
    return lastDrainRecord().filter(entry -> DrainRecords.BEGUN.equals(entry.code()));
  }

  public Optional<Filed> repeatOffence() {
    return sinceRelease(lastOfType.get(LedgerRecord.Type.REPEAT_OFFENDER));
  }

  public Optional<LedgerRecord> lastLoss() {
    return losses.isEmpty() ? Optional.empty() : Optional.of(losses.get(losses.size() - 1).entry());
  }

  public boolean lostSinceRelease() {
    return !losses.isEmpty() && losses.get(losses.size() - 1).place() > releasedAt();
  }

  public List<LedgerRecord> lossesSinceRelease() {
    return losses.stream().filter(loss -> loss.place() > releasedAt()).map(Filed::entry).toList();
  }

  public int lifetimeLosses() {
    return lastLoss().map(loss -> Objects.requireNonNull(loss.severity()).loss()).orElse(0);
  }

  public int lossesSince(Instant time) {
    return (int) losses.stream().filter(loss -> loss.entry().time().isAfter(time)).count();
  }

  public long releasedAt() {
    return placeOf(lastOfType.get(LedgerRecord.Type.RELEASE));
  }

  private Optional<Filed> sinceRelease(@Nullable Filed filed) {
    return placeOf(filed) > releasedAt() ? Optional.ofNullable(filed) : Optional.empty();
  }

  private static long placeOf(@Nullable Filed filed) {
    return filed == null ? -1 : filed.place();
  }
}
