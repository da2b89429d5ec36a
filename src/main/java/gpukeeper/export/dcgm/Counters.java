package gpukeeper.export.dcgm;

import gpukeeper.config.ConfigException;
import gpukeeper.export.prometheus.Snapshots.Metric;
import gpukeeper.gpu.Extra;
import gpukeeper.util.Resource;
import gpukeeper.util.Text;
import io.prometheus.metrics.model.registry.MetricType;
import io.prometheus.metrics.model.snapshots.MetricMetadata;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which of dcgm-exporter's metrics to give.
 *
 * @param labels the fields that become labels of the others
 * @param lacking the names in a site's file that gpukeeper has no figure for
 */
record Counters(List<Line> metrics, List<Line> labels, List<String> lacking) {
  static final Counters STANDARD =
      parse(Path.of("default-counters.csv"), Resource.text(Counters.class, "default-counters.csv"));

  /** A field as the file spells and describes it. */
  record Line(Metric metric, Field field) {
    String name() {
      return metric.metadata().getName();
    }
  }

  /** What the source must read besides its own readings. */
  Set<Extra> extras() {
    return Stream.concat(metrics.stream(), labels.stream())
        .flatMap(line -> line.field().extras().stream())
        .collect(Collectors.toSet());
  }

  /** Each line is a name, a type and a help text. */
  static Counters parse(Path file, String text) {
    List<Line> metrics = new ArrayList<>();
    List<Line> labels = new ArrayList<>();
    List<String> lacking = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    List<String> lines = text.lines().toList();
    for (int number = 1; number <= lines.size(); number++) {
      String[] cells = lines.get(number - 1).split(",", 3);
      String name = unquoted(cells[0]);
      if (name.startsWith("#")
          || name.startsWith("\"#")
          || lines.get(number - 1).matches("[\\s,\"]*")) {
        continue;
      }

      if (cells.length < 3 || !name.matches("(DCGM|dcgm)_\\w+")) {
        throw new ConfigException(
            file,
            number,
            "Write a DCGM name, a type and a help text, with commas between, such as"
                + " `DCGM_FI_DEV_GPU_TEMP, gauge, Temperature.`");
      }
      String type = unquoted(cells[1]).toLowerCase(Locale.ROOT);
      if (!List.of("gauge", "counter", "label").contains(type)) {
        throw new ConfigException(
            file,
            number,
            "The type '"
                + Text.oneLine(type, 30)
                + "' is not supported. Write gauge, counter or label.");
      }
      Field field = FieldTable.BY_NAME.get(name);
      boolean label = type.equals("label");
      if (!seen.add(name)) {
        continue;
      }
      if (field == null || (field.isText() && !label)) {
        lacking.add(name);
      } else {
        // The registry would put _total after a counter's name, so it is given no type.
        MetricType kind = type.equals("gauge") ? MetricType.GAUGE : MetricType.UNKNOWN;
        MetricMetadata about = new MetricMetadata(name, Text.oneLine(unquoted(cells[2]), 300));
        (label ? labels : metrics).add(new Line(new Metric(about, kind), field));
      }
    }
    if (metrics.isEmpty()) {
      throw new ConfigException(
          file
              + ": It lists no metric that gpukeeper can give. Add one, or leave out the file for"
              + " the default list.");
    }
    return new Counters(metrics, labels, lacking);
  }

  private static String unquoted(String cell) {
    String text = cell.strip();
    return text.length() > 1 && text.startsWith("\"") && text.endsWith("\"")
        ? text.substring(1, text.length() - 1).replace("\"\"", "\"").strip()
        : text;
  }
}
