package gpukeeper.enforce.heal;

import gpukeeper.health.Remedy;
import gpukeeper.node.HealBudgetCopy;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What healing must remember across reboots. It has a file of its own, because the ledger drops old
 * actions. The names of the components are part of the stored format.
 *
 * @param spent when reboots and power cycles were decided on
 * @param attempts the latest for each card that has not worked since
 */
public record HealRecord(int version, List<Instant> spent, List<Attempt> attempts) {
  public static final String FILE = HealBudgetCopy.FILE;
  public static final HealRecord EMPTY = new HealRecord(HealRecord.VERSION, List.of(), List.of());

  private static final int VERSION = 1;
  private static final Duration BUDGET_WINDOW = Duration.ofDays(1);

  /** How far an attempt got. */
  public enum Stage {
    /** Paid for. A pass that finds this was killed, and asks again at no cost. */
    PLANNED,
    ASKED,
    /** The site's command failed. */
    FAILED
  }

  /** One reboot or power cycle for one card, decided on in that boot. */
  public record Attempt(String card, Remedy remedy, String boot, Instant time, Stage stage) {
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

  HealRecord planning(List<String> cards, Remedy remedy, String boot, Instant now) {
    return new HealRecord(
        version,
        Stream.concat(spentWithinADay(now).stream(), Stream.of(now)).toList(),
        Stream.concat(
                attempts.stream().filter(it -> !cards.contains(it.card())),
                cards.stream().map(card -> new Attempt(card, remedy, boot, now, Stage.PLANNED)))
            .toList());
  }

  /** Dates the latest payment anew, since the budget is about when the node goes down. */
  HealRecord paidAt(Instant now) {
    Stream<Instant> earlier = spent.stream().limit(Math.max(0, spent.size() - 1));
    return new HealRecord(version, Stream.concat(earlier, Stream.of(now)).toList(), attempts);
  }

  /** Moves the planned attempts on. */
  public HealRecord reached(Stage stage, Instant now) {
    return new HealRecord(
        version,
        spent,
        attempts.stream()
            .map(
                it ->
                    it.stage() == Stage.PLANNED
                        ? new Attempt(it.card(), it.remedy(), it.boot(), now, stage)
                        : it)
            .toList());
  }
}
