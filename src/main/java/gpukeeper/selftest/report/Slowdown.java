package gpukeeper.selftest.report;

import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * How much longer work takes with the daemon, as a share.
 *
 * @param margin half of the 95 % confidence interval; NaN for a single pair
 */
record Slowdown(double mean, double margin) {
  /** Student's t at 97.5 %, from one degree of freedom on. The last serves for all above. */
  private static final double[] T = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365};

  /** Times of the same place are a pair, taken close together, so that drift cancels. */
  static Slowdown of(double[] without, double[] with) {
    int pairs = without.length;
    double[] shares =
        IntStream.range(0, pairs).mapToDouble(i -> with[i] / without[i] - 1).toArray();
    double mean = Arrays.stream(shares).average().orElseThrow();
    if (pairs == 1) {
      return new Slowdown(mean, Double.NaN);
    }
    double variance =
        Arrays.stream(shares).map(share -> Math.pow(share - mean, 2)).sum() / (pairs - 1);
    return new Slowdown(mean, T[Math.min(pairs - 1, T.length) - 1] * Math.sqrt(variance / pairs));
  }

  @Override
  public String toString() {
    return String.format(Locale.ROOT, "%+.2f %%", 100 * mean)
        + (Double.isNaN(margin)
            ? " (one pair)"
            : String.format(Locale.ROOT, " +/- %.2f", 100 * margin));
  }
}
