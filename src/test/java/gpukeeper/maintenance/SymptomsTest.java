package gpukeeper.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Baseline;
import gpukeeper.health.Health;
import gpukeeper.testing.Nodes;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SymptomsTest {
  private static final Baseline LINK =
      Baseline.NONE.raised(Baseline.LANES, 16).raised(Baseline.GENERATION, 5);

  private static GpuReport with(Map<Reading, Double> readings) {
    return Report.of(Nodes.of(List.of(Nodes.gpu(0, "H100", Health.HEALTHY, readings))))
        .gpus()
        .get(0);
  }

  @ParameterizedTest
  @CsvSource({
    "ECC_CORRECTED, 3, 5, It had 2 corrected ECC errors.",
    "ECC_UNCORRECTED, 0, 1, It had 1 uncorrected ECC error.",
    "SRAM_ECC_CORRECTED, 0, 1, It had 1 corrected ECC error.",
    "ECC_CORRECTED, 3, 3, ''",
    "SOFTWARE_THERMAL_SECONDS, 90, 91, It was slowed down by heat.",
    "HARDWARE_THERMAL, 0, 1, It was slowed down by heat.",
    "POWER_BRAKE_SECONDS, 0, 0.1, It was slowed down by the power brake.",
    "HARDWARE_SLOWDOWN_SECONDS, 0, 1, It was slowed down by its hardware.",
    "HARDWARE_SLOWDOWN_SECONDS, 90, 0, ''",
    "POWER_CAP_SECONDS, 0, 60, ''",
  })
  void onlyWhatHappensDuringTheTestCounts(Reading reading, double from, double to, String said) {
    Symptoms symptoms = new Symptoms(with(Map.of(reading, from)), LINK);
    symptoms.seeLast(with(Map.of(reading, to)));
    assertThat(String.join(" ", symptoms.all())).isEqualTo(said);
  }

  @ParameterizedTest
  @CsvSource({
    "60, 16, 5, ''",
    "60, 8, 5, Under load its PCIe link had 8 of 16 lanes.",
    "60, 16, 4, Under load its PCIe link ran at generation 4 of 5.",
    "4, 8, 1, ''",
  })
  void theLinkCountsOnceItWasReadUnderLoad(
      double seconds, double lanes, double generation, String said) {
    Symptoms symptoms = new Symptoms(with(Map.of(Reading.BUSY_SECONDS, 100.0)), LINK);
    symptoms.seeLast(
        with(
            Map.of(
                Reading.UTILIZATION,
                1.0,
                Reading.BUSY_SECONDS,
                100 + seconds,
                Reading.PCIE_WIDTH,
                lanes,
                Reading.PCIE_GENERATION,
                generation)));
    assertThat(String.join(" ", symptoms.all())).isEqualTo(said);
  }

  @Test
  void aCardThatFallsSilentHasNotPassed() {
    Symptoms symptoms = new Symptoms(with(Map.of(Reading.POWER, 70.0)), LINK);
    symptoms.seeLast(with(Map.of()));
    assertThat(symptoms.all()).containsExactly("It no longer answers.");
  }
}
