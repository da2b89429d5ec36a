package gpukeeper.export.dcgm;

import gpukeeper.config.ConfigException;
import gpukeeper.export.prometheus.Labels;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.gpu.Tick;
import gpukeeper.health.detect.Rules;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import gpukeeper.scheduler.kubernetes.Pod;
import gpukeeper.scheduler.kubernetes.Pods;
import java.io.IOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes dcgm-exporter's metrics in Prometheus's text format. The client library cannot: it would
 * put {@code _total} after the name of every counter.
 */
public final class DcgmExporter {
  private static final Logger LOG = LoggerFactory.getLogger(DcgmExporter.class);
  private static final long SECOND = Duration.ofSeconds(1).toNanos();

  /** What a site has chosen, and who uses its GPUs. */
  public record Options(
      @Nullable Path countersFile, @Nullable Path jobMapping, String host, Pods pods) {}

  /** A card or a MIG instance, with the labels of each of its series. */
  private record Entity(Field.Source source, List<String> labels) {}

  private final Options options;
  private final Meters meters;
  private final Consumer<Set<Extra>> want;
  private Counters counters = Counters.STANDARD;
  private @Nullable String trouble;

  /**
   * A counters file that cannot be used is a {@link ConfigException}.
   *
   * @param want is told what the file needs besides the readings
   */
  public DcgmExporter(Options options, Meters meters, Consumer<Set<Extra>> want) {
    this.want = want;
    this.options = options;
    this.meters = meters;
    if (options.countersFile() != null) {
      adopt(Counters.read(options.countersFile()));
    }
  }

  public void write(NodeState node, Writer out) throws IOException {
    Counters wanted = current();
    List<Entity> entities = new ArrayList<>();
    for (GpuState gpu : node.gpus()) {
      if (gpu.card().index() != null) {
        entities.addAll(entitiesOf(node, gpu, wanted.labels()));
      }
    }
    for (Counters.Line line : wanted.metrics()) {
      String help = line.help().replace("\\", "\\\\");
      String header =
          "# HELP "
              + line.name()
              + " "
              + help
              + "\n# TYPE "
              + line.name()
              + " "
              + line.type()
              + "\n";
      for (Entity entity : entities) {
        if (line.field().value(entity.source()) instanceof Double value) {
          String more =
              line.field().known() == DerivedField.LAST_XID
                  ? "," + spelled(xidLabels(value.intValue()))
                  : "";
          for (String labels : entity.labels()) {
            out.write(header + line.name() + "{" + labels + more + "} " + number(value) + "\n");
            header = "";
          }
        }
      }
    }
  }

  /** The file is read at each scrape. While it is broken, the last good list stays. */
  private synchronized Counters current() {
    try {
      if (options.countersFile() != null) {
        adopt(Counters.read(options.countersFile()));
      }
      trouble = null;
    } catch (ConfigException e) {
      if (!String.valueOf(e.getMessage()).equals(trouble)) {
        LOG.warn("{} The last good list of counters stays in force.", e.getMessage());
      }
      trouble = e.getMessage();
    }
    return counters;
  }

  private void adopt(Counters next) {
    if (!next.lacking().isEmpty() && !next.lacking().equals(counters.lacking())) {
      LOG.warn(
          "These in {} are left out, since gpukeeper has no such figure: {}",
          options.countersFile(),
          String.join(", ", next.lacking()));
    }
    counters = next;
    want.accept(next.extras());
  }

  private List<Entity> entitiesOf(NodeState node, GpuState gpu, List<Counters.Line> labelFields) {
    String index = String.valueOf(gpu.card().index());
    double watts = averageWatts(gpu);
    List<Entity> entities = new ArrayList<>();
    Set<Integer> seen = new HashSet<>();
    for (MigInstance mig : gpu.parts().instances()) {
      if (seen.add(mig.gpuInstance())) {
        Field.Source source = new Field.Source(node, gpu, mig.readings(), watts);
        Map<String, String> labels = CardLabels.of(source, options.host(), labelFields);
        labels.put("GPU_I_PROFILE", mig.name().replaceFirst("^.*MIG (\\d+c\\.)?", ""));
        labels.put("GPU_I_ID", Integer.toString(mig.gpuInstance()));
        entities.add(
            new Entity(source, perUser(labels, gpu.card().id(), index + "." + mig.gpuInstance())));
      }
    }
    if (entities.isEmpty()) {
      Field.Source source = new Field.Source(node, gpu, gpu.readings(), watts);
      Map<String, String> labels = CardLabels.of(source, options.host(), labelFields);
      entities.add(new Entity(source, perUser(labels, gpu.card().id(), index)));
    }
    return entities;
  }

  /** dcgm-exporter's power is NVML's one-second average on current cards. */
  private double averageWatts(GpuState gpu) {
    Readings readings = gpu.readings();
    if (readings.get(Reading.POWER_IS_INSTANT) != 1) {
      return readings.get(Reading.POWER);
    }
    return meters.ticksAfter(gpu.card().id(), System.nanoTime() - SECOND).stream()
        .mapToDouble(Tick::watts)
        .filter(watts -> !Double.isNaN(watts))
        .average()
        .orElse(readings.get(Reading.POWER));
  }

  /** Every series is repeated for each job or pod on the GPU. */
  private List<String> perUser(Map<String, String> labels, String uuid, String mappingName) {
    Path folder = options.jobMapping();
    List<Map<String, String>> users = new ArrayList<>();
    for (Pod pod : options.pods().on(uuid)) {
      users.add(
          new TreeMap<>(
              Map.of(
                  "pod", pod.name(), "namespace", pod.namespace(), "container", pod.container())));
    }
    if (folder != null) {
      JobMapping.jobs(folder, mappingName).forEach(job -> users.add(Map.of("hpc_job", job)));
    }
    String own = spelled(labels);
    return users.isEmpty()
        ? List.of(own)
        : users.stream().map(user -> own + "," + spelled(user)).distinct().toList();
  }

  private static Map<String, String> xidLabels(int xid) {
    Map<String, String> labels = new LinkedHashMap<>();
    labels.put("err_code", Integer.toString(xid));
    labels.put("err_msg", xid == 0 ? "No Error" : Rules.DEFAULTS.get("xid-" + xid).meaning());
    return labels;
  }

  static String spelled(Map<String, String> labels) {
    Labels spelled = Labels.EMPTY;
    for (Map.Entry<String, String> label : labels.entrySet()) {
      spelled = spelled.add(label.getKey(), label.getValue());
    }
    return spelled.text();
  }

  static String number(double value) {
    // Such as a link's error rate, which four decimals would show as 0.
    if (value != 0 && Math.abs(value) < 1e-4) {
      return Double.toString(value);
    }
    return BigDecimal.valueOf(value)
        .setScale(4, RoundingMode.HALF_EVEN)
        .stripTrailingZeros()
        .toPlainString();
  }
}
