package gpukeeper.health;

/** The node's actions with which {@code enforce} tells the daemon of the brake. The last counts. */
public final class BrakeRecords {
  /** Fences by rule are not placed: in this boot, while a cause from before this record lasts. */
  public static final String WITHHELD = "fence-withheld";

  public static final String ALLOWED = "fence-allowed";

  private BrakeRecords() {}

  static boolean include(LedgerRecord entry) {
    return entry.type() == LedgerRecord.Type.ACTION
        && (WITHHELD.equals(entry.code()) || ALLOWED.equals(entry.code()));
  }
}
