package gpukeeper.enforce.heal;

import gpukeeper.health.TestResult;
import java.util.List;
import java.util.Optional;

/** What healing does to the cards themselves, which it names by their ids. */
public interface Care {
  /** The card, then the peers that the driver resets only together with it. */
  List<String> resetGroup(String card);

  /** Why the card cannot be reset or tested just now, such as a process on it. */
  Optional<String> whyBusy(String card);

  /** Fences the card until it passes a test. */
  void awaitTest(String card, String why);

  void waiveTest(String card, String why);

  /**
   * Resets the card's group, and returns once the verdicts show what came of it.
   *
   * @return why the reset failed
   * @throws gpukeeper.maintenance.Busy if it was not tried
   */
  Optional<String> reset(String card);

  /**
   * Returns once the verdicts show the result.
   *
   * @throws gpukeeper.maintenance.Busy if it was not begun, or was broken off
   */
  TestResult test(String card);

  /** Saves what a reboot would wipe, and says where, or why not. */
  String collectEvidence();
}
