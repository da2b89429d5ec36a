package gpukeeper.export.prometheus;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The series of one scrape. A name's ending decides its type, and NaN makes no series. They write
 * themselves, because the registry's snapshots of a thousand series cost more than sampling does.
 */
final class Series {
  private static final String PREFIX = "gpukeeper_";
  private static final int CHUNK = 4000;

  private record Point(Labels labels, double value) {}

  private record Metric(String help, List<Point> points) {}

  private final Map<String, Metric> byName = new LinkedHashMap<>(256);

  void add(Family family, Labels labels, double value) {
    add(family.metric, family.help, labels, value);
  }

  void add(Family family, Labels labels, boolean value) {
    add(family, labels, value ? 1 : 0);
  }

  void add(String name, String help, Labels labels, double value) {
    if (!Double.isNaN(value)) {
      Metric metric = byName.get(name);
      if (metric == null) {
        metric = new Metric(help, new ArrayList<>());
        byName.put(name, metric);
      }
      metric.points().add(new Point(labels, value));
    }
  }

  void write(OutputStream out, boolean openMetrics) throws IOException {
    StringBuilder text = new StringBuilder(2 * CHUNK);
    for (Map.Entry<String, Metric> metric : byName.entrySet()) {
      head(text, metric.getKey(), metric.getValue().help(), openMetrics);
      for (Point point : metric.getValue().points()) {
        line(text, metric.getKey(), point);
        if (text.length() > CHUNK) {
          flush(text, out);
        }
      }
    }
    flush(text, out);
  }

  /** OpenMetrics names a family without its ending, and has a type for info. */
  private static void head(StringBuilder text, String name, String help, boolean openMetrics) {
    boolean counter = name.endsWith("_total");
    boolean info = openMetrics && name.endsWith("_info");
    String family =
        info || (openMetrics && counter) ? name.substring(0, name.lastIndexOf('_')) : name;
    String words = help.replace("\\", "\\\\");
    text.append("# HELP " + PREFIX).append(family).append(' ');
    text.append(openMetrics ? words.replace("\"", "\\\"") : words);
    text.append("\n# TYPE " + PREFIX).append(family);
    text.append(counter ? " counter\n" : info ? " info\n" : " gauge\n");
  }

  private static void line(StringBuilder text, String name, Point point) {
    text.append(PREFIX).append(name);
    if (!point.labels().text().isEmpty()) {
      text.append('{').append(point.labels().text()).append('}');
    }
    text.append(' ');
    long whole = (long) point.value();
    if (whole == point.value()) {
      text.append(whole);
    } else if (Double.isInfinite(point.value())) {
      text.append(point.value() > 0 ? "+Inf" : "-Inf");
    } else {
      text.append(point.value());
    }
    text.append('\n');
  }

  private static void flush(StringBuilder text, OutputStream out) throws IOException {
    out.write(text.toString().getBytes(StandardCharsets.UTF_8));
    text.setLength(0);
  }
}
