package gpukeeper.endurance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TrendTest {
  private static Trend over60Minutes(IntToDoubleFunction byMinute) {
    Trend trend =
        new Trend("x", 1, IntStream.range(0, 60).mapToDouble(byMinute).iterator()::nextDouble);
    IntStream.range(0, 60).forEach(minute -> trend.sample());
    return trend;
  }

  @Test
  void aSlowLeakIsGrowth() {
    assertThat(over60Minutes(minute -> minute / 10.0).row(60))
        .isEqualTo("| x | 2.2 | 3.7 | 5.2 | +6.0 | 1.0 | NO |");
  }

  @Test
  void warmingUpAndASpikeAreNot() {
    assertThat(over60Minutes(minute -> minute == 55 ? 99 : Math.min(minute, 14)).isFlat()).isTrue();
  }
}
