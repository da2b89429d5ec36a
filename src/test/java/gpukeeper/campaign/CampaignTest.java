package gpukeeper.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A short campaign. */
@Tag("slow")
class CampaignTest {
  @Test
  void everyHistoryKeepsEveryPromise() {
    Campaign campaign = new Campaign(0, 100, Plant.NONE, history -> {});

    assertThat(campaign.report()).as("Replay one with: src/test/campaign/run 1 SEED").isEmpty();
    assertThat(campaign.counts)
        .containsKeys("loss", "hang", "Xid", "daemon dies", "reboot", "healing reboot", "reset")
        .containsKeys("clock steps", "disk fills", "command", "administrator drains", "enforce")
        .containsKeys("bridge is cut", "remap fails", "readings vanish", "chassis changes");
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "NONE")
  void aPlantedFaultIsFound(Plant plant) {
    assertThat(
            LongStream.range(0, 300)
                .mapToObj(seed -> new Campaign(seed, 1, plant, history -> {}).report())
                .anyMatch(report -> report.toString().contains(plant.breaks + " is broken")))
        .as("Some history breaks %s", plant.breaks)
        .isTrue();
  }

  @Test
  void aSeedDecidesItsHistory() {
    List<String> accounts = new ArrayList<>();
    for (long seed : List.of(1L, 2L, 1L)) {
      assertThat(
              new Campaign(seed, 1, Plant.NONE, history -> accounts.add(history.account()))
                  .report())
          .isEmpty();
    }
    assertThat(accounts.get(2)).isEqualTo(accounts.get(0)).isNotEqualTo(accounts.get(1));
  }
}
