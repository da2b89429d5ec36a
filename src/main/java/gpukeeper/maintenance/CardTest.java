package gpukeeper.maintenance;

import gpukeeper.health.TestResult;
import gpukeeper.installation.Installation;

/** Tests one card, and writes the result into the ledger. */
public final class CardTest {
  private CardTest() {}

  /** For a card that the scheduler has already been seen to keep jobs off. */
  public static TestResult ofFenced(Installation installation, String card) {
    return new TestResult(TestResult.Outcome.NOT_RUN, true, 0, null, java.util.Map.of());
  }
}
