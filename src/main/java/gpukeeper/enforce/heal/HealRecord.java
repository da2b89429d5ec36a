package gpukeeper.enforce.heal;

import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.util.Clock;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What healing must remember across reboots. It has a file of its own, because the ledger drops old
 * actions. The names of the components are part of the stored format.
 *
 * @param spent when resets, reboots and power cycles were decided on
 * @param attempts the latest for each card, and the node, that is not back in service
 */
public record HealRecord(int version, List<Instant> spent, List<Attempt> attempts) {
  public static final HealRecord EMPTY = new HealRecord(HealRecord.VERSION, List.of(), List.of());

  private static final int VERSION = 1;
  private static final Duration BUDGET_WINDOW = Duration.ofDays(1);

  /** How far an attempt got. */
  public enum Stage {
    /** Paid for. A pass that finds this was killed, and asks again at no cost. */
    PLANNED,
    ASKED,
    /** The reset or the site's command failed. */
    FAILED
  }

  /**
   * One remedy for one card or the node, decided on in that boot.
   *
   * @param back when a pass first ran in a later boot
   */
  public record Attempt(
      String card, Remedy remedy, String boot, Instant time, Stage stage, @Nullable Instant back) {
    public Attempt {
      Stream.of(card, remedy, boot, time, stage).forEach(Objects::requireNonNull);
    }
  }

  public HealRecord {
    spent = List.copyOf(spent);
    attempts = List.copyOf(attempts);
  }

  public static HealRecord read(Path file) throws IOException {
    try {
      return Json.read(file, VERSION, HealRecord.class);
    } catch (NoSuchFileException neverHealed) {
      return EMPTY;
    }
  }

  public String text() {
    return Json.compact(this) + "\n";
  }

  /** A time in the future counts too, so that a clock that was set back buys no reboot. */
  List<Instant> spentWithinADay(Instant now) {
    return spent.stream().filter(now.minus(BUDGET_WINDOW)::isBefore).toList();
  }

  HealRecord keeping(Predicate<String> card) {
    return new HealRecord(
        version, spent, attempts.stream().filter(it -> card.test(it.card())).toList());
  }

  @Nullable Attempt attempt(String card) {
    return attempts.stream().filter(it -> it.card().equals(card)).findFirst().orElse(null);
  }

  /** Whether a remedy was taken, or the node came back from one, so lately. */
  boolean triedWithin(Duration span, Instant now) {
    return attempts.stream()
        .map(it -> it.back() == null ? it.time() : it.back())
        .anyMatch(time -> Clock.areWithin(span, time, now));
  }

  boolean hasPlanned() {
    return attempts.stream().anyMatch(it -> it.stage() == Stage.PLANNED);
  }

  HealRecord paying(Instant now) {
    return new HealRecord(
        version, Stream.concat(spentWithinADay(now).stream(), Stream.of(now)).toList(), attempts);
  }

  /** Dates the latest payment anew, since the budget is about when the node goes down. */
  HealRecord paidAt(Instant now) {
    Stream<Instant> earlier = spent.stream().limit(Math.max(0, spent.size() - 1));
    return new HealRecord(version, Stream.concat(earlier, Stream.of(now)).toList(), attempts);
  }

  HealRecord planning(List<String> cards, Remedy remedy, String boot, Instant now) {
    return new HealRecord(
        version,
        spent,
        Stream.concat(
                attempts.stream().filter(it -> !cards.contains(it.card())),
                cards.stream()
                    .map(card -> new Attempt(card, remedy, boot, now, Stage.PLANNED, null)))
            .toList());
  }

  /** Moves the planned attempts at this remedy on. */
  public HealRecord reached(Remedy remedy, Stage stage, Instant now) {
    return changing(
        it ->
            it.stage() == Stage.PLANNED && it.remedy() == remedy
                ? new Attempt(it.card(), remedy, it.boot(), now, stage, it.back())
                : it);
  }

  HealRecord backIn(LedgerRecord.Stamp now) {
    return changing(
        it ->
            it.back() == null && !it.boot().equals(now.boot())
                ? new Attempt(it.card(), it.remedy(), it.boot(), it.time(), it.stage(), now.time())
                : it);
  }

  private HealRecord changing(UnaryOperator<Attempt> change) {
    return new HealRecord(version, spent, attempts.stream().map(change).toList());
  }
}
