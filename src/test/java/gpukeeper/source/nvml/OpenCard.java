package gpukeeper.source.nvml;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.testing.StandIn;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The stand-in's first card, opened through the real binding in this JVM. */
final class OpenCard implements AutoCloseable {
  final GpuSource.Session session;
  final GpuSource.Device device;
  final GpuIdentity identity;

  /** Holds every answer since the card was opened. */
  final Sample sample = new Sample();

  OpenCard(StandIn nvml) throws DriverException {
    this(new NvmlSource(nvml.library()));
  }

  OpenCard(NvmlSource source) throws DriverException {
    session = source.open();
    device = session.devices().get(0);
    identity = device.identify(sample);
  }

  /** Reads every tier. The slow one twice, since profiling figures need two samples. */
  Map<Reading, Double> read() {
    for (Tier tier : List.of(Tier.FAST, Tier.SECOND, Tier.SLOW, Tier.SLOW)) {
      device.read(tier, sample);
    }
    Map<Reading, Double> present = new EnumMap<>(Reading.class);
    Reading.ALL.stream().filter(sample::has).forEach(one -> present.put(one, sample.get(one)));
    return present;
  }

  @Override
  public void close() {
    session.close();
  }
}
