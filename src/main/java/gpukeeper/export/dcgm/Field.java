package gpukeeper.export.dcgm;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A DCGM field: a reading, a known figure, or the sum of extras. */
record Field(
    @Nullable Reading reading, @Nullable DerivedField known, List<Extra> extras, Unit unit) {

  /**
   * A card or one of its MIG instances.
   *
   * @param own the instance's readings, or the card's
   */
  record Source(NodeState node, GpuState gpu, Readings own, double averageWatts) {}

  boolean isText() {
    return unit == Unit.BRAND
        || (known != null && known.isText())
        || extras.stream().anyMatch(extra -> extra.kind().isText());
  }

  /** A text or a {@link Double} in dcgm-exporter's unit. Null if absent. */
  @Nullable Object value(Source source) {
    Object raw = raw(source);
    if (raw instanceof Number number) {
      raw = Double.isNaN(number.doubleValue()) ? null : unit.convert(number.doubleValue());
    }
    return raw instanceof Double number && !Double.isFinite(number) ? null : raw;
  }

  private @Nullable Object raw(Source source) {
    Readings card = source.gpu().readings();
    if (known != null) {
      return known.of(source);
    }
    if (reading != null) {
      return (MigInstance.READINGS.contains(reading) ? source.own() : card).get(reading);
    }
    double sum = 0;
    for (Extra extra : extras) {
      Object value = (extra.kind().isPerInstance() ? source.own() : card).get(extra);
      if (!(value instanceof Double number)) {
        return value;
      }
      sum += number;
    }
    return sum;
  }
}
