package gpukeeper.daemon;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverStatus.Cause;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CardFaultsTest {
  @ParameterizedTest
  @CsvSource({
    "no-driver, NO_LIBRARY, true",
    "no-driver, NO_NAMED_LIBRARY, true",
    // The library is back, and the fault has yet to end.
    "no-driver, , true",
    "no-driver, UNAVAILABLE, false",
    "no-driver, CRASH, false",
    "driver-mismatch, MISMATCH, true",
    "lost, NO_LIBRARY, false"
  })
  void aMissingLibrarySparesRunningJobs(String code, @Nullable Cause driver, boolean spared) {
    assertThat(CardFaults.sparesRunningJobs(code, driver)).isEqualTo(spared);
  }
}
