package gpukeeper.gpu;

import java.util.Arrays;
import java.util.Map;

/** One GPU's figures at one moment. NaN stands for an absent one, so no comparison holds for it. */
public final class Readings {
  public static final Readings NONE = of(Map.of());

  private final double[] values;

  /** Copies {@code values}, which are in the order of {@link Reading}. */
  public Readings(double[] values) {
    this.values = values.clone();
  }

  public static Readings of(Map<Reading, Double> present) {
    double[] values = allAbsent();
    present.forEach((reading, value) -> values[reading.ordinal()] = value);
    return new Readings(values);
  }

  /** A new array with a place for every reading. */
  public static double[] allAbsent() {
    double[] values = new double[Reading.ALL.size()];
    Arrays.fill(values, Double.NaN);
    return values;
  }

  public double get(Reading reading) {
    return values[reading.ordinal()];
  }

  public boolean has(Reading reading) {
    return !Double.isNaN(get(reading));
  }
}
