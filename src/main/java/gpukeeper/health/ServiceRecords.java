package gpukeeper.health;

import java.time.Instant;
import java.util.Set;

/** The actions with which a card is held, reset and proved. The latest of each code counts. */
public final class ServiceRecords {
  /** The card takes no work until a test passes. Its {@code part} says who asks for that. */
  public static final String TEST_AWAITED = "test-awaited";

  /** Counts only while {@code test.gate} is on. */
  public static final String BY_GATE = "gate";

  public static final String BY_HEALING = "heal";

  /** Healing gives up its wait for a test. */
  public static final String TEST_WAIVED = "test-waived";

  /** Has a {@link TestResult}, and in its text what went wrong. */
  public static final String TEST = "test";

  /** The driver has reset the card. */
  public static final String RESET = "reset";

  /** A command works on the card: until the hold's end, its {@code until}, or the next boot. */
  public static final String HOLD = "hold";

  public static final String HOLD_ENDED = "hold-ended";

  private static final Set<String> CODES =
      Set.of(TEST_AWAITED, TEST_WAIVED, TEST, RESET, HOLD, HOLD_ENDED);

  private ServiceRecords() {}

  public static LedgerRecord awaited(LedgerRecord action, String by) {
    return action.with(by, null, null);
  }

  public static LedgerRecord tested(LedgerRecord action, TestResult result) {
    return action.with(null, result, null);
  }

  public static LedgerRecord heldUntil(LedgerRecord action, Instant until) {
    return action.with(null, null, until);
  }

  static boolean include(LedgerRecord entry) {
    return entry.type() == LedgerRecord.Type.ACTION && CODES.contains(String.valueOf(entry.code()));
  }
}
