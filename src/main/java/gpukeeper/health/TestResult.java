package gpukeeper.health;

import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a test of one card showed. The names of the components are part of the stored format.
 *
 * @param builtIn false for the site's own command
 * @param memoryBytes how much memory was written and checked
 * @param speeds by the names here; only those that were measured
 * @param best of a pass: by the same names, what later tests are held to
 */
public record TestResult(
    Outcome outcome,
    boolean builtIn,
    double seconds,
    @Nullable Long memoryBytes,
    Map<String, Double> speeds,
    @Nullable Map<String, Best> best) {
  public static final String MEMORY = "memory_bytes_per_second";
  public static final String ARITHMETIC = "flops";
  public static final String TO_HOST = "to_host_bytes_per_second";
  public static final String FROM_HOST = "from_host_bytes_per_second";
  public static final String TO_PEER = "to_peer_bytes_per_second";

  /** A test that could not be run says nothing about the card. */
  public enum Outcome {
    PASSED,
    FAILED,
    NOT_RUN
  }

  /** The highest speed of a card's passes. Only those with an equal {@code setup} compare. */
  public record Best(double speed, String setup) {
    public Best {
      Objects.requireNonNull(setup);
    }
  }

  public TestResult {
    Objects.requireNonNull(outcome);
    speeds = Collections.unmodifiableMap(new TreeMap<>(Map.copyOf(speeds)));
    best = best == null ? null : Collections.unmodifiableMap(new TreeMap<>(Map.copyOf(best)));
  }

  public TestResult(
      Outcome outcome,
      boolean builtIn,
      double seconds,
      @Nullable Long memoryBytes,
      Map<String, Double> speeds) {
    this(outcome, builtIn, seconds, memoryBytes, speeds, null);
  }
}
