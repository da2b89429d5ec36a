package gpukeeper.endurance;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleSupplier;

/** One figure, sampled at even steps. Its first quarter is the warm-up, and is not judged. */
final class Trend {
  static final String HEADER =
      """
      | Figure | After warm-up | Middle | End | Slope an hour | May grow by | Flat |
      |---|---|---|---|---|---|---|\
      """;

  private final String name;
  private final double allowance;
  private final DoubleSupplier source;
  private final List<Double> samples = new ArrayList<>();

  Trend(String name, double allowance, DoubleSupplier source) {
    this.name = name;
    this.allowance = allowance;
    this.source = source;
  }

  double sample() {
    samples.add(source.getAsDouble());
    return samples.get(samples.size() - 1);
  }

  boolean isFlat() {
    return Math.max(median(2), median(3)) - median(1) <= allowance;
  }

  String row(double minutes) {
    return String.format(
        Locale.ROOT,
        "| %s | %.1f | %.1f | %.1f | %+.1f | %.1f | %s |",
        name,
        median(1),
        median(2),
        median(3),
        slope() * samples.size() * 60 / minutes,
        allowance,
        isFlat() ? "yes" : "NO");
  }

  /** Medians, because a job that is just starting or a file that is just open is no growth. */
  private double median(int quarter) {
    List<Double> part = samples.subList(startOf(quarter), startOf(quarter + 1));
    return part.stream().sorted().toList().get(part.size() / 2);
  }

  /** By least squares, for one step. */
  private double slope() {
    List<Double> judged = samples.subList(startOf(1), samples.size());
    double moment = 0;
    double spread = 0;
    for (int i = 0; i < judged.size(); i++) {
      double fromMiddle = i - (judged.size() - 1) / 2.0;
      moment += fromMiddle * (judged.get(i) - judged.get(0));
      spread += fromMiddle * fromMiddle;
    }
    return moment / spread;
  }

  private int startOf(int quarter) {
    return quarter * samples.size() / 4;
  }
}
