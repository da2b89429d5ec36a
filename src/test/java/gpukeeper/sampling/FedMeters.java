package gpukeeper.sampling;

import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.Map;

/** The daemon's own series, for a test that takes the samples itself. */
public final class FedMeters {
  private final GpuSeriesStore store;
  private final Clock clock;

  public FedMeters(Duration interval, Clock clock) {
    this.store = new GpuSeriesStore(interval, clock);
    this.clock = clock;
  }

  public void feed(String uuid, Tier tier, Map<Reading, Double> values) {
    if (store.find(uuid) == null) {
      store.claim(uuid, store.unnamed());
    }
    Sample sample = new Sample();
    values.forEach(sample::set);
    store.find(uuid).add(tier, clock.nanos(), sample);
  }

  public Meters meters() {
    return store;
  }
}
