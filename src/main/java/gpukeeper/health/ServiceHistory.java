package gpukeeper.health;

import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.TestResult.Outcome;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one card's {@link ServiceRecords} add up to. A release ends every wait and hold. */
public final class ServiceHistory {
  private static final int PASSES_KEPT = 10;

  private final LongSupplier releasedAt;
  private final Map<String, Filed> latest = new HashMap<>();
  private final List<Filed> passes = new ArrayList<>();

  ServiceHistory(LongSupplier releasedAt) {
    this.releasedAt = releasedAt;
  }

  void add(Filed filed) {
    LedgerRecord entry = filed.entry();
    TestResult test = entry.test();
    latest.put(entry.code() + (test == null ? entry.partOrWhole() : test.outcome()), filed);
    if (entry.isPassedTest()) {
      passes.add(filed);
      if (passes.size() > PASSES_KEPT) {
        passes.remove(0);
      }
    }
  }

  Stream<Filed> all() {
    return Stream.concat(latest.values().stream(), passes.stream());
  }

  /** The record for which the card must pass a test before it takes work. */
  public Optional<Filed> awaitedTest(boolean gate) {
    return gateWait(gate).or(() -> awaitedBy(ServiceRecords.BY_HEALING));
  }

  /** It counts only while the {@code gate} is on. */
  public Optional<Filed> gateWait(boolean gate) {
    return awaitedBy(ServiceRecords.BY_GATE).filter(filed -> gate);
  }

  public Optional<Filed> awaitedBy(String who) {
    long waived = who.equals(ServiceRecords.BY_HEALING) ? at(ServiceRecords.TEST_WAIVED) : -1;
    return after(ServiceRecords.TEST_AWAITED + who, Math.max(provedAt(), waived));
  }

  /** One that neither a pass nor a release has followed. */
  public Optional<Filed> failedTest() {
    return after(ServiceRecords.TEST + Outcome.FAILED, provedAt());
  }

  /** Whether it has failed a test, and has had no reset or reboot since. */
  public boolean failsAsItIs(String boot) {
    return failedTest()
        .filter(test -> test.entry().boot().equals(boot))
        .filter(test -> test.place() > at(ServiceRecords.RESET))
        .isPresent();
  }

  /** Whatever its outcome. */
  public Optional<LedgerRecord> lastTest() {
    return Stream.of(Outcome.values())
        .flatMap(outcome -> Stream.ofNullable(latest.get(ServiceRecords.TEST + outcome)))
        .reduce((one, other) -> one.place() > other.place() ? one : other)
        .map(Filed::entry);
  }

  /** The latest few, oldest first. */
  public List<LedgerRecord> passes() {
    return passes.stream().map(Filed::entry).toList();
  }

  public Optional<LedgerRecord> hold(LedgerRecord.Stamp now) {
    long ended = Math.max(releasedAt.getAsLong(), at(ServiceRecords.HOLD_ENDED));
    return after(ServiceRecords.HOLD, ended)
        .map(Filed::entry)
        .filter(hold -> hold.boot().equals(now.boot()))
        .filter(hold -> hold.until() != null && now.time().isBefore(hold.until()));
  }

  long provedAt() {
    return Math.max(releasedAt.getAsLong(), at(ServiceRecords.TEST + Outcome.PASSED));
  }

  private Optional<Filed> after(String key, long place) {
    return Optional.ofNullable(latest.get(key)).filter(filed -> filed.place() > place);
  }

  private long at(String key) {
    @Nullable Filed filed = latest.get(key);
    return filed == null ? -1 : filed.place();
  }
}
