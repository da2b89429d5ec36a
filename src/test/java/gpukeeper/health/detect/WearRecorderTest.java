package gpukeeper.health.detect;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.Reading;
import gpukeeper.health.CardFacts;
import gpukeeper.health.Scenario;
import gpukeeper.health.Wear;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class WearRecorderTest {
  private static final String ROWS = "remapped_rows.corrected";
  private static final String ERRORS = "ecc_errors_total.corrected";

  private final Scenario node = new Scenario(2);

  private Wear stored() {
    return Scenario.remember(node.ledger)
        .of(node.gpu(0).id)
        .facts()
        .map(CardFacts::wear)
        .orElseThrow();
  }

  private long records() {
    return node.ledger.stream()
        .filter(entry -> entry.card().equals(node.gpu(0).id) && entry.facts() != null)
        .count();
  }

  @Test
  void aQuietCardCostsOneRecordABootAndEachRemappedRowOneMore() {
    node.gpu(0).reads(Reading.REMAPPED_ROWS_CORRECTED, 2);
    node.seconds(5).restart().after(Duration.ofDays(3));
    assertThat(records()).isOne();
    node.gpu(0).reads(Reading.REMAPPED_ROWS_CORRECTED, 3);
    node.seconds(2).reboot().seconds(2);
    assertThat(records()).isEqualTo(3);
    assertThat(stored().counts()).isEqualTo(Map.of(ROWS, 3L));

    node.driver = new DriverStatus(DriverStatus.State.UP, "590", null);
    node.seconds(1);
    assertThat(stored().driver()).isEqualTo("590");
  }

  @Test
  void aStormOfErrorsCostsFewRecordsAndTheLastCountOutlivesTheCard() {
    for (int errors = 1; errors <= 1000; errors++) {
      node.gpu(0).reads(Reading.ECC_CORRECTED, errors);
      node.seconds(1);
    }
    assertThat(records()).as("1 to 16, then 32 to 512").isEqualTo(21);
    node.gpu(0).fallsOff();
    node.seconds(3).reboot().gpu(0).takenOut();
    node.seconds(3);
    assertThat(stored().counts()).isEqualTo(Map.of(ERRORS, 1000L));
    assertThat(stored().boot()).isEqualTo("boot-0");
  }

  @Test
  void aSmallRiseIsWrittenDownAfterADayAndAnAbsentReadingStays() {
    node.gpu(0).reads(Reading.ECC_CORRECTED, 100).reads(Reading.REMAPPED_ROWS_CORRECTED, 1);
    node.seconds(1);
    node.gpu(0)
        .reads(Reading.ECC_CORRECTED, 101)
        .reads(Reading.REMAPPED_ROWS_CORRECTED, Double.NaN);
    node.after(Duration.ofHours(23));
    assertThat(records()).isOne();
    node.after(Duration.ofHours(2));
    assertThat(stored().counts()).isEqualTo(Map.of(ERRORS, 101L, ROWS, 1L));
  }
}
