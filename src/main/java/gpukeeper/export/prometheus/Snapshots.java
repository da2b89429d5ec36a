package gpukeeper.export.prometheus;

import io.prometheus.metrics.model.registry.MetricType;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.InfoSnapshot;
import io.prometheus.metrics.model.snapshots.InfoSnapshot.InfoDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricMetadata;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot.UnknownDataPointSnapshot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Gathers one collector's series, in any order, into the registry's snapshots. */
public final class Snapshots {
  private static final Map<String, Metric> OWN = new ConcurrentHashMap<>();

  /** Made once and kept, since the library checks each name that it is given. */
  public record Metric(MetricMetadata metadata, MetricType type) {}

  private final Map<Metric, Map<Labels, Double>> series = new HashMap<>(256);

  /** Null makes no series. */
  void add(Family family, Labels labels, @Nullable Number value) {
    add(family.metric, family.help, labels, value == null ? Double.NaN : value.doubleValue());
  }

  void add(Family family, Labels labels, boolean value) {
    add(family, labels, value ? 1 : 0);
  }

  /** A metric of our own. The name's ending decides its type. */
  void add(String name, String help, Labels labels, double value) {
    add(OWN.computeIfAbsent(name, unused -> own(name, help)), labels, value);
  }

  private static Metric own(String name, String help) {
    MetricType type = name.endsWith("_info") ? MetricType.INFO : MetricType.GAUGE;
    return new Metric(
        new MetricMetadata("gpukeeper_" + name, help),
        name.endsWith("_total") ? MetricType.COUNTER : type);
  }

  /** NaN, a count below 0 and labels that were given before make no series. */
  public void add(Metric metric, Labels labels, double value) {
    if (metric.type() == MetricType.COUNTER ? value >= 0 : !Double.isNaN(value)) {
      series.computeIfAbsent(metric, unused -> new LinkedHashMap<>()).putIfAbsent(labels, value);
    }
  }

  MetricSnapshots build() {
    return new MetricSnapshots(each(series, Snapshots::snapshot));
  }

  private static MetricSnapshot snapshot(Metric metric, Map<Labels, Double> points) {
    MetricMetadata about = metric.metadata();
    return switch (metric.type()) {
      case COUNTER ->
          new CounterSnapshot(
              about,
              each(
                  points, (labels, value) -> new CounterDataPointSnapshot(value, labels, null, 0)));
      case GAUGE ->
          new GaugeSnapshot(
              about,
              each(points, (labels, value) -> new GaugeDataPointSnapshot(value, labels, null)));
      case INFO ->
          new InfoSnapshot(about, each(points, (labels, one) -> new InfoDataPointSnapshot(labels)));
      default ->
          new UnknownSnapshot(
              about,
              each(points, (labels, value) -> new UnknownDataPointSnapshot(value, labels, null)));
    };
  }

  private static <K, V, T> List<T> each(Map<K, V> map, BiFunction<K, V, T> convert) {
    List<T> converted = new ArrayList<>(map.size());
    map.forEach((key, value) -> converted.add(convert.apply(key, value)));
    return converted;
  }
}
