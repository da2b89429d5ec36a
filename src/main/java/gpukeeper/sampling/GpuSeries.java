package gpukeeper.sampling;

import gpukeeper.gpu.EnergyCount;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tick;
import gpukeeper.gpu.Tier;
import gpukeeper.gpu.Trace;
import java.time.Duration;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One card's latest readings, peaks and totals. It outlives the driver's handles. */
final class GpuSeries {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  /** A card whose calls crawl is never stuck, yet its slower tiers can fall this far behind. */
  private static final Map<Tier, Duration> STALE_AFTER =
      Map.of(Tier.SECOND, Duration.ofSeconds(10), Tier.SLOW, Duration.ofSeconds(30));

  /** Readings that are summed over time, and their totals. */
  private static final Map<Reading, Reading> TOTALS =
      new EnumMap<>(
          Map.of(
              Reading.UTILIZATION, Reading.BUSY_SECONDS,
              Reading.IDLE, Reading.IDLE_SECONDS,
              Reading.APPLICATION_CLOCKS, Reading.APPLICATION_CLOCKS_SECONDS,
              Reading.POWER_CAP, Reading.POWER_CAP_SECONDS,
              Reading.HARDWARE_SLOWDOWN, Reading.HARDWARE_SLOWDOWN_SECONDS,
              Reading.SYNC_BOOST, Reading.SYNC_BOOST_SECONDS,
              Reading.SOFTWARE_THERMAL, Reading.SOFTWARE_THERMAL_SECONDS,
              Reading.HARDWARE_THERMAL, Reading.HARDWARE_THERMAL_SECONDS,
              Reading.POWER_BRAKE, Reading.POWER_BRAKE_SECONDS,
              Reading.DISPLAY_CLOCKS, Reading.DISPLAY_CLOCKS_SECONDS));

  private static final Reading[][] BY_TIER = new Reading[Tier.values().length][];

  static {
    for (Tier tier : Tier.values()) {
      BY_TIER[tier.ordinal()] =
          Reading.ALL.stream().filter(r -> r.tier().visit() == tier).toArray(Reading[]::new);
    }
  }

  private final double[] latest = Readings.allAbsent();
  private final Set<Reading> refused = EnumSet.noneOf(Reading.class);
  private final long[] takenAt = new long[Tier.values().length];
  private final long longestStep;
  private final Window power = new Window();
  private final Window utilization = new Window();
  private final Window memory = new Window();
  private final EnergyMeter energy = new EnergyMeter();
  private final TraceRing trace;
  private Map<Extra, Object> extras = Map.of();
  private Parts parts = Parts.NONE;
  private List<GpuProcess> lastProcesses = List.of();
  private long samples;
  private volatile boolean processesClosely;

  GpuSeries(Duration interval) {
    trace = new TraceRing(interval);
    longestStep = interval.plusSeconds(3).toNanos();
  }

  synchronized void add(Tier tier, long nanos, Sample sample) {
    long step = nanos - takenAt[tier.ordinal()];
    // What the card did during a long gap is not known, so it adds nothing.
    double seconds = step >= 0 && step <= longestStep ? step / 1e9 : 0;
    takenAt[tier.ordinal()] = nanos;
    if (tier == Tier.SLOW) {
      extras = sample.extras();
      double before = latest[Reading.NVLINK_TX.ordinal()] + latest[Reading.NVLINK_RX.ordinal()];
      double moved = sample.get(Reading.NVLINK_TX) + sample.get(Reading.NVLINK_RX) - before;
      latest[Reading.NVLINK_THROUGHPUT.ordinal()] =
          Reading.NVLINK_THROUGHPUT.plausible(moved * 1e9 / step);
    }
    for (Reading reading : BY_TIER[tier.ordinal()]) {
      double value = sample.get(reading);
      Reading total = TOTALS.get(reading);
      if (total != null && !Double.isNaN(value)) {
        double before = latest[total.ordinal()];
        latest[total.ordinal()] = Double.isNaN(before) ? 0 : before + value * seconds;
      }
      latest[reading.ordinal()] = value;
      if (sample.refused(reading)) {
        refused.add(reading);
      } else {
        refused.remove(reading);
      }
    }
    switch (tier) {
      case FAST -> addFast(nanos, seconds, sample);
      case SECOND -> energy.setCounter(nanos, sample.get(Reading.ENERGY));
      default -> addParts(sample.parts());
    }
  }

  /** Completes a sample that has only the power. */
  synchronized void repeatLoad(Sample sample) {
    for (Reading reading : BY_TIER[Tier.FAST.ordinal()]) {
      if (reading.tier() == Tier.LOAD) {
        sample.set(reading, latest[reading.ordinal()]);
        if (refused.contains(reading)) {
          sample.refuse(reading);
        }
      }
    }
  }

  private void addFast(long nanos, double seconds, Sample sample) {
    if (sample.has(Reading.POWER)) {
      power.add(nanos, sample.get(Reading.POWER));
      energy.addSampled(
          samples == 0 ? 0 : sample.get(Reading.POWER) * energy.uncounted(nanos, seconds));
    }
    if (sample.has(Reading.UTILIZATION)) {
      utilization.add(nanos, sample.get(Reading.UTILIZATION));
    }
    if (sample.has(Reading.MEMORY_USED)) {
      memory.add(nanos, sample.get(Reading.MEMORY_USED));
    }
    trace.add(nanos, seconds, latest);
    samples++;
  }

  private void addParts(Parts read) {
    parts = read;
    if (read.processes() != null) {
      lastProcesses = read.processes();
    }
  }

  synchronized void setProcesses(@Nullable List<GpuProcess> processes) {
    addParts(new Parts(parts.links(), parts.instances(), processes, parts.refused()));
  }

  boolean readsProcessesClosely() {
    return processesClosely;
  }

  void readProcessesClosely(boolean closely) {
    processesClosely = closely;
  }

  synchronized List<Tick> ticksAfter(long nanos) {
    return trace.ticksAfter(nanos);
  }

  synchronized List<EnergyCount> countsAfter(long nanos) {
    return energy.countsAfter(nanos);
  }

  synchronized double latest(Reading reading) {
    return latest[reading.ordinal()];
  }

  synchronized boolean anySet(List<Reading> readings) {
    for (int i = 0; i < readings.size(); i++) {
      if (latest[readings.get(i).ordinal()] > 0) {
        return true;
      }
    }
    return false;
  }

  synchronized long fingerprint(List<Reading> readings) {
    long print = 0;
    for (Reading reading : readings) {
      print = 31 * print + Double.hashCode(latest[reading.ordinal()]);
    }
    for (NvLink link : parts.links()) {
      print = 31 * print + Boolean.hashCode(link.up());
    }
    return print;
  }

  /** The slower tiers are not late during their lane's {@code rest}. */
  synchronized Readings readings(long nanos, long rest) {
    double[] values = latest.clone();
    for (Tier tier : STALE_AFTER.keySet()) {
      if (isStale(tier, nanos - rest)) {
        for (Reading reading : BY_TIER[tier.ordinal()]) {
          values[reading.ordinal()] = Double.NaN;
        }
      }
    }
    values[Reading.ENERGY.ordinal()] = energy.total();
    values[Reading.POWER_MAX.ordinal()] = power.peak(nanos, MINUTE);
    values[Reading.POWER_MAX_5M.ordinal()] = power.peak(nanos, Window.LONGEST);
    values[Reading.POWER_MEAN_5M.ordinal()] = power.mean(nanos, Window.LONGEST);
    values[Reading.UTILIZATION_MEAN_5M.ordinal()] = utilization.mean(nanos, Window.LONGEST);
    values[Reading.MEMORY_USED_MAX.ordinal()] = memory.peak(nanos, MINUTE);
    values[Reading.MEMORY_USED_MAX_5M.ordinal()] = memory.peak(nanos, Window.LONGEST);
    return new Readings(values, refused, isStale(Tier.SLOW, nanos - rest) ? Map.of() : extras);
  }

  private boolean isStale(Tier tier, long nanos) {
    return nanos - takenAt[tier.ordinal()]
        > Objects.requireNonNull(STALE_AFTER.get(tier)).toNanos();
  }

  synchronized Parts parts() {
    return parts;
  }

  /** None if the card has not given a sample for a while. */
  synchronized Parts partsIfFresh(long nanos) {
    return samples > 0 && nanos - takenAt[Tier.FAST.ordinal()] <= longestStep ? parts : Parts.NONE;
  }

  synchronized long samples() {
    return samples;
  }

  synchronized Trace trace(long nanos) {
    return new Trace(trace.points(nanos), lastProcesses);
  }
}
