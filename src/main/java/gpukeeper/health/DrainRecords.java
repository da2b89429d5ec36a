package gpukeeper.health;

import gpukeeper.gpu.PciAddress;
import java.util.List;
import java.util.Optional;

/** The codes of the actions that tell why the driver does not list a card. The latest counts. */
public final class DrainRecords {
  /** Written before the driver is asked, so that the card never vanishes unexplained. */
  public static final String BEGUN = "driver-drain";

  public static final String REFUSED = "driver-drain-refused";
  public static final String ENDED = "driver-undrain";

  /** What it takes to undo a drain: the {@code address} and {@code part} of its record. */
  public record Before(PciAddress address, boolean persistent) {
    private static final String PERSISTENT = "persistence-on";

    /** Empty unless the record begins a drain. */
    public static Optional<Before> of(LedgerRecord entry) {
      return BEGUN.equals(entry.code()) && entry.address() != null && entry.part() != null
          ? Optional.of(new Before(entry.address(), entry.part().equals(PERSISTENT)))
          : Optional.empty();
    }

    /** The record that begins this drain, for the time, card and operator of {@code action}. */
    public LedgerRecord into(LedgerRecord action) {
      String words = "At " + address + "; persistence mode was " + (persistent ? "on" : "off");
      return action.action(address, BEGUN, persistent ? PERSISTENT : "persistence-off", words);
    }
  }

  private DrainRecords() {}

  static boolean include(LedgerRecord entry) {
    return entry.type() == LedgerRecord.Type.ACTION
        && List.of(BEGUN, REFUSED, ENDED).contains(String.valueOf(entry.code()));
  }
}
