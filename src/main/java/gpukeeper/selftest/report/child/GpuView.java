package gpukeeper.selftest.report.child;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Reading;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What gpukeeper reads of one card at one moment.
 *
 * @param seconds when, on the clock of the process that read it
 * @param readings those that are present, by {@link Reading#field}, and any extras by {@link #key}
 * @param pids null if the driver gave no list that can be trusted
 * @param processBytes the memory of those processes, if known
 */
public record GpuView(
    int index,
    double seconds,
    GpuIdentity identity,
    Map<String, Double> readings,
    List<NvLink> links,
    List<Mig> instances,
    @Nullable List<Long> pids,
    @Nullable Double processBytes) {

  /** One MIG instance. */
  public record Mig(String uuid, @Nullable Double usedBytes, @Nullable Double totalBytes) {}

  public static String key(Extra extra) {
    return "dcgm." + Text.word(extra.kind()) + "." + extra.number();
  }

  /** NaN if absent. */
  public double get(Reading reading) {
    return readings.getOrDefault(reading.field(), Double.NaN);
  }
}
