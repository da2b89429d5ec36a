package gpukeeper.health;

/**
 * One row of the table of faults.
 *
 * @param advice what to look at besides the remedy; may be empty
 */
public record Rule(
    String code, Kind kind, Health health, Remedy remedy, String meaning, String advice) {

  /** What ends a fault, besides a release or a reboot. */
  public enum Kind {
    /** Something that happened. If it only degrades, it ends once it has not recurred for long. */
    EVENT,
    /** An event that counts as a loss of the card. */
    LOSS,
    /** Something that holds for now, and ends when the readings say so. */
    CONDITION
  }

  /** A reboot does not mend a card that must be replaced. A condition is simply read again. */
  boolean outlastsReboot() {
    return remedy == Remedy.REPLACE && kind != Kind.CONDITION;
  }
}
