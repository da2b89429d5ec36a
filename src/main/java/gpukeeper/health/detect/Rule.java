package gpukeeper.health.detect;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One row of the table of faults.
 *
 * @param meaning may hold {} for the part that is at fault
 * @param advice what to look at besides the remedy; may be empty, and may hold {} for the card
 * @param condition null for an event, which is raised where it is heard of
 */
public record Rule(
    String code,
    Kind kind,
    Health health,
    Remedy remedy,
    String meaning,
    String advice,
    @Nullable Condition condition) {

  /** What ends a fault, besides a release. */
  public enum Kind {
    /** Something that happened. A reboot ends it, and so does time if it only degrades. */
    EVENT,
    /** An event that counts as a loss of the card. */
    LOSS,
    /** A state of the driver. It ends when the readings say so, or with the boot. */
    CONDITION,
    /** A state that a reboot need not mend. It ends only when the readings say so. */
    DEFECT
  }

  /**
   * How a state is told.
   *
   * @param alarms inputs that call for a round as soon as they are set
   * @param watched inputs whose change calls for a round within seconds
   * @param context inputs that move all the time, or never, and call for none
   * @param ofCard null if it is the node's
   * @param parts of the node that are judged one by one, or else just {@link LedgerRecord#WHOLE}
   */
  record Condition(
      List<Reading> alarms,
      List<Reading> watched,
      List<Reading> context,
      Duration mustLast,
      @Nullable Function<CardContext, CheckResult> ofCard,
      Function<NodeContext, Collection<String>> parts,
      @Nullable BiFunction<NodeContext, String, CheckResult> ofPart) {}

  /** The readings that it goes by. */
  public List<Reading> inputs() {
    return condition == null
        ? List.of()
        : Stream.of(condition.alarms, condition.watched, condition.context)
            .flatMap(List::stream)
            .toList();
  }

  Rule advice(String words) {
    return new Rule(code, kind, health, remedy, meaning, words, condition);
  }

  public boolean isEvent() {
    return kind == Kind.EVENT || kind == Kind.LOSS;
  }

  /** A reboot does not mend a card that must be replaced. */
  public boolean outlastsReboot() {
    return isEvent() && remedy == Remedy.REPLACE;
  }
}
