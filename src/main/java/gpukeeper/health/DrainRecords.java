package gpukeeper.health;

import java.util.List;

/** The codes of the actions that tell why the driver does not list a card. The latest counts. */
public final class DrainRecords {
  /** Written before the driver is asked, so that the card never vanishes unexplained. */
  public static final String BEGUN = "driver-drain";

  public static final String REFUSED = "driver-drain-refused";
  public static final String ENDED = "driver-undrain";

  private DrainRecords() {}

  static boolean include(LedgerRecord entry) {
    return entry.type() == LedgerRecord.Type.ACTION
        && List.of(BEGUN, REFUSED, ENDED).contains(String.valueOf(entry.code()));
  }
}
