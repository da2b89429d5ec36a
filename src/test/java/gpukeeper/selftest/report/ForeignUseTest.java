package gpukeeper.selftest.report;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Reading;
import gpukeeper.selftest.report.child.GpuView;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ForeignUseTest {
  private static GpuView card(double mebibytes, double utilization, List<Long> pids) {
    return Views.of(
        Map.of(
            Reading.MEMORY_USED,
            mebibytes * (1 << 20),
            Reading.MEMORY_RESERVED,
            5e8,
            Reading.UTILIZATION,
            utilization),
        pids);
  }

  @Test
  void aProcessOrItsMemoryOrItsWorkMakesACardTaken() {
    assertThat(ForeignUse.whyNotFree(card(0, 0, List.of(7L)))).contains("it has 1 process");
    assertThat(ForeignUse.whyNotFree(card(400, 0, List.of())))
        .contains("400 MiB of its memory are in use");
    assertThat(ForeignUse.whyNotFree(card(30, 0.5, List.of()))).contains("it is 50 % busy");
    assertThat(ForeignUse.whyNotFree(Views.of(Map.of(), null))).isPresent();
  }

  @Test
  void anEmptyCardIsFreeWhateverElseItFailsToSay() {
    assertThat(ForeignUse.whyNotFree(card(1, 0, null))).isEmpty();
    assertThat(ForeignUse.whyNotFree(card(1, 1, List.of()))).isEmpty();
    GpuView underAnOldDriver = Views.of(Map.of(Reading.MEMORY_USED, 5e8), List.of());
    assertThat(ForeignUse.whyNotFree(underAnOldDriver)).isEmpty();
  }

  @Test
  void ourOwnLoadIsNoNewcomer() {
    GpuView start = card(700, 0, List.of());
    assertThat(ForeignUse.hasNewcomer(start, card(764, 1, List.of(7L)))).isFalse();
    assertThat(ForeignUse.hasNewcomer(start, card(700, 1, List.of(7L, 8L)))).isTrue();
    assertThat(ForeignUse.hasNewcomer(start, card(1100, 1, List.of()))).isTrue();
  }
}
