package gpukeeper.gpu;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** What one visit to a GPU brought. One thread fills it and uses it again, to allocate nothing. */
public final class Sample {
  private final double[] values = Readings.allAbsent();
  private final @Nullable String[] callByAnswer = new String[Answer.values().length];
  private final Set<Reading> refused = EnumSet.noneOf(Reading.class);
  private final Map<Extra, Object> extras = new HashMap<>();
  private final LongSupplier nanos;
  private Parts parts = Parts.NONE;
  private volatile long progressAt;
  private long longestCall;
  private int valuesUsed;

  /** One whose progress nobody watches. */
  public Sample() {
    this(() -> 0);
  }

  /** {@link #progressAt} goes by this clock. */
  public Sample(LongSupplier nanos) {
    this.nanos = nanos;
  }

  public void clear() {
    Arrays.fill(values, 0, valuesUsed, Double.NaN);
    valuesUsed = 0;
    Arrays.fill(callByAnswer, null);
    refused.clear();
    extras.clear();
    parts = Parts.NONE;
    longestCall = 0;
    progressAt = nanos.getAsLong();
  }

  /** Keeps the value if it can be true. */
  public void set(Reading reading, double value) {
    values[reading.ordinal()] = reading.plausible(value);
    valuesUsed = Math.max(valuesUsed, reading.ordinal() + 1);
  }

  /** Keeps a text, or a number that can be true. */
  public void set(Extra extra, @Nullable Object value) {
    if (value instanceof String || (value instanceof Double number && extra.kind().canBe(number))) {
      extras.put(extra, value);
    } else {
      extras.remove(extra);
    }
  }

  public Map<Extra, Object> extras() {
    return Map.copyOf(extras);
  }

  /** NaN if absent. */
  public double get(Reading reading) {
    return values[reading.ordinal()];
  }

  public boolean has(Reading reading) {
    return !Double.isNaN(get(reading));
  }

  /** Notes that the driver will not give this reading to this process. */
  public void refuse(Reading reading) {
    refused.add(reading);
  }

  /** False if it was read some other way. */
  public boolean refused(Reading reading) {
    return !has(reading) && refused.contains(reading);
  }

  public Readings readings() {
    return new Readings(values, refused, extras);
  }

  public void setParts(Parts read) {
    parts = read;
  }

  public void setParts(
      List<NvLink> links, List<MigInstance> instances, @Nullable List<GpuProcess> processes) {
    parts = new Parts(links, instances, processes);
  }

  public Parts parts() {
    return parts;
  }

  /** Notes that a call returned. */
  public void note(String call, Answer answer) {
    callByAnswer[answer.ordinal()] = call;
    long now = nanos.getAsLong();
    longestCall = Math.max(longestCall, now - progressAt);
    progressAt = now;
  }

  public long longestCall() {
    return longestCall;
  }

  /** The last call that gave this answer, if any did. */
  public @Nullable String callThatSaid(Answer answer) {
    return callByAnswer[answer.ordinal()];
  }

  public boolean saw(Answer answer) {
    return callThatSaid(answer) != null;
  }

  /** When the visit began or a call last returned. Any thread may ask. */
  public long progressAt() {
    return progressAt;
  }
}
