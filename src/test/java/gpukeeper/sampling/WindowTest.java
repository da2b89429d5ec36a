package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class WindowTest {
  private static final long SECOND = 1_000_000_000;
  private static final Duration MINUTE = Duration.ofMinutes(1);

  /** The clock's origin is arbitrary, and may be negative. */
  @Property(seed = "1", tries = 50)
  void peakCoversTheSpanAndAtMostFiveSecondsMore(@ForAll int originSeconds, @ForAll long seed) {
    Random random = new Random(seed);
    Window window = new Window();
    TreeMap<Long, Double> samples = new TreeMap<>();
    long now = originSeconds * SECOND;
    for (int i = 0; i < 200; i++) {
      now += 1 + random.nextLong(random.nextInt(30) == 0 ? 400 * SECOND : 4 * SECOND);
      samples.put(now, random.nextDouble(700));
      window.add(now, samples.get(now));
      for (Duration span : new Duration[] {MINUTE, Window.LONGEST}) {
        long from = now - span.toNanos();
        assertThat(window.peak(now, span))
            .isBetween(highest(samples, from), highest(samples, from - 5 * SECOND));
      }
    }
  }

  @Example
  void meanIsOfTheSamplesInTheSpanAndNoneGivesNoNumber() {
    Window window = new Window();
    assertThat(window.peak(0, MINUTE)).isNaN();
    window.add(0, 900);
    window.add(100 * SECOND, 100);
    window.add(130 * SECOND, 200);
    assertThat(window.mean(130 * SECOND, MINUTE)).isEqualTo(150);
    assertThat(window.mean(130 * SECOND, Window.LONGEST)).isEqualTo(400);
    assertThat(window.mean(500 * SECOND, Window.LONGEST)).isNaN();
  }

  private static double highest(NavigableMap<Long, Double> samples, long from) {
    return samples.tailMap(from).values().stream().max(Double::compare).orElseThrow();
  }
}
