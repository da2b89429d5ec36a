package gpukeeper.metrics;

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
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The series of one scrape. A name's ending decides its type, and NaN makes no series. */
final class Series {
  private static final String PREFIX = "gpukeeper_";

  private record Point(Labels labels, double value) {}

  private record Metric(String help, List<Point> points) {}

  private final Map<String, Metric> byName = new HashMap<>();

  void add(Family family, Labels labels, double value) {
    add(family.metric, family.help, labels, value);
  }

  void add(Family family, Labels labels, boolean value) {
    add(family, labels, value ? 1 : 0);
  }

  void add(String name, String help, Labels labels, double value) {
    if (!Double.isNaN(value)) {
      byName
          .computeIfAbsent(name, unused -> new Metric(help, new ArrayList<>()))
          .points()
          .add(new Point(labels, value));
    }
  }

  MetricSnapshots snapshots() {
    List<MetricSnapshot> snapshots = new ArrayList<>();
    byName.forEach((name, metric) -> snapshots.add(snapshot(PREFIX + name, metric)));
    return new MetricSnapshots(snapshots);
  }

  private static MetricSnapshot snapshot(String name, Metric metric) {
    List<Point> points = metric.points();
    if (name.endsWith("_total")) {
      return new CounterSnapshot(
          withoutEnding(name, metric),
          points.stream()
              .map(point -> new CounterDataPointSnapshot(point.value(), point.labels(), null, 0))
              .toList());
    }
    if (name.endsWith("_info")) {
      return new InfoSnapshot(
          withoutEnding(name, metric),
          points.stream().map(point -> new InfoDataPointSnapshot(point.labels())).toList());
    }
    return new GaugeSnapshot(
        new MetricMetadata(name, metric.help()),
        points.stream()
            .map(point -> new GaugeDataPointSnapshot(point.value(), point.labels(), null))
            .toList());
  }

  /** The text formats put the ending back. */
  private static MetricMetadata withoutEnding(String name, Metric metric) {
    return new MetricMetadata(name.substring(0, name.lastIndexOf('_')), metric.help());
  }
}
