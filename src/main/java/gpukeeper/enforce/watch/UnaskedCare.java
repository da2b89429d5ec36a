package gpukeeper.enforce.watch;

import gpukeeper.enforce.heal.Care;
import gpukeeper.health.TestResult;
import java.util.List;
import java.util.Optional;

/**
 * Keeps a pass out of the driver, which may hang it for seconds. A test or a reset itself still
 * asks whether the card is free, and does so outside the passes' lock.
 */
record UnaskedCare(Care care) implements Care {
  @Override
  public Optional<String> whyBusy(String card) {
    return Optional.empty();
  }

  @Override
  public List<String> resetGroup(String card) {
    return care.resetGroup(card);
  }

  @Override
  public void awaitTest(String card, String why) {
    care.awaitTest(card, why);
  }

  @Override
  public void waiveTest(String card, String why) {
    care.waiveTest(card, why);
  }

  @Override
  public Optional<String> reset(String card) {
    return care.reset(card);
  }

  @Override
  public TestResult test(String card) {
    return care.test(card);
  }

  @Override
  public String collectEvidence() {
    return care.collectEvidence();
  }
}
