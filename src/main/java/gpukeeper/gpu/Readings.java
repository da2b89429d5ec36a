package gpukeeper.gpu;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One GPU's figures at one moment. NaN stands for an absent one, so no comparison holds for it. */
public final class Readings {
  public static final Readings NONE = of(Map.of());

  private final double[] values;
  private final Set<Reading> refused;
  private final Map<Extra, Object> extras;

  /** Copies {@code values}, which are in the order of {@link Reading}. */
  public Readings(double[] values, Set<Reading> refused, Map<Extra, Object> extras) {
    this.values = values.clone();
    this.refused = Set.copyOf(refused);
    this.extras = Map.copyOf(extras);
  }

  public static Readings of(Map<Reading, Double> present) {
    double[] values = allAbsent();
    present.forEach((reading, value) -> values[reading.ordinal()] = value);
    return new Readings(values, Set.of(), Map.of());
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

  /** Those that are present, by {@link Reading#field}. */
  public Map<String, Double> byField() {
    Map<String, Double> present = new LinkedHashMap<>();
    for (Reading reading : Reading.ALL) {
      if (has(reading)) {
        present.put(reading.field(), get(reading));
      }
    }
    return present;
  }

  /** The names in JSON of the readings, and of these parts, that were refused. */
  public List<String> refusedFields(Parts parts) {
    return Stream.concat(
            Reading.ALL.stream().filter(this::refused).map(Reading::field),
            parts.refused().stream().sorted().map(Parts.Kind::field))
        .toList();
  }

  /** A {@link Double} or, if its kind is text, a {@link String}. Null if absent. */
  public @Nullable Object get(Extra extra) {
    return extras.get(extra);
  }

  /** Whether it is absent because the driver will not give it to this process. */
  public boolean refused(Reading reading) {
    return !has(reading) && refused.contains(reading);
  }
}
