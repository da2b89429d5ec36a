package gpukeeper.export.dcgm;

import static java.util.Comparator.comparing;

import gpukeeper.config.ConfigException;
import gpukeeper.config.TextFile;
import gpukeeper.export.prometheus.Snapshots;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.gpu.Tick;
import gpukeeper.health.detect.Rules;
import gpukeeper.host.pods.Pod;
import gpukeeper.host.pods.Pods;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import gpukeeper.util.Audience;
import io.prometheus.metrics.model.snapshots.Labels;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gives the node's series under dcgm-exporter's names and labels. */
public final class DcgmExporter {
  private static final long SECOND = Duration.ofSeconds(1).toNanos();

  /** What a site has chosen, and who uses its GPUs. */
  public record Options(
      @Nullable Path countersFile, @Nullable Path jobMapping, String host, Pods pods) {}

  /**
   * A card or a MIG instance.
   *
   * @param name its file in the job mapping: an index, or with a GPU instance such as {@code 2.1}
   */
  private record Entity(Field.Source source, String name, Labels labels) {}

  private final Options options;
  private final Meters meters;
  private final SiteFiles files;

  /**
   * A counters file that cannot be used is a {@link ConfigException}.
   *
   * @param want is told what the file needs besides the readings
   */
  public DcgmExporter(Options options, Meters meters, Consumer<Set<Extra>> want) {
    this.options = options;
    this.meters = meters;
    files = new SiteFiles(options.countersFile(), options.jobMapping(), want);
  }

  /** A file that cannot be used is a {@link ConfigException}. */
  public static void check(Path countersFile) {
    Counters.parse(countersFile, TextFile.read(countersFile));
  }

  public void collect(NodeState node, Snapshots series, Audience reader) {
    List<Entity> entities =
        node.gpus().stream()
            .filter(gpu -> gpu.card().index() != null)
            .flatMap(gpu -> entitiesOf(node, gpu, reader).stream())
            .toList();
    Map<String, List<String>> jobs = files.refresh(entities.stream().map(Entity::name).toList());
    Counters wanted = files.counters();
    for (Entity entity : entities) {
      Labels own = cardLabels(entity.source(), wanted.labels()).merge(entity.labels());
      for (Labels job : jobLabels(jobs.getOrDefault(entity.name(), List.of()))) {
        Labels labels = own.merge(job);
        for (Counters.Line line : wanted.metrics()) {
          if (line.field().value(entity.source()) instanceof Double value) {
            boolean xid = line.field().known() == DerivedField.LAST_XID;
            series.add(
                line.metric(), xid ? labels.merge(xidLabels(value.intValue())) : labels, value);
          }
        }
      }
    }
  }

  private List<Entity> entitiesOf(NodeState node, GpuState gpu, Audience reader) {
    String index = String.valueOf(gpu.card().index());
    double watts = averageWatts(gpu);
    List<Entity> entities = new ArrayList<>();

    for (MigInstance mig : gpu.parts().instances()) {
      // Compute instances of one GPU instance have the same labels, so the first stands for all.
      String id = Integer.toString(mig.gpuInstance());
      String profile = mig.name().replaceFirst("^.*MIG (\\d+c\\.)?", "");
      entities.add(
          new Entity(
              new Field.Source(node, gpu, mig.readings(), watts),
              index + "." + id,
              Labels.of("GPU_I_PROFILE", profile, "GPU_I_ID", id)
                  .merge(
                      podLabels(
                          gpu, reader, pod -> isInGpuInstance(pod, gpu, mig.gpuInstance())))));
    }
    return entities.isEmpty()
        ? List.of(
            new Entity(
                new Field.Source(node, gpu, gpu.readings(), watts),
                index,
                podLabels(gpu, reader, pod -> true)))
        : entities;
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

  private Labels cardLabels(Field.Source source, List<Counters.Line> fields) {
    String index = String.valueOf(source.gpu().card().index());
    Labels labels =
        Labels.of(
            "gpu", index,
            "UUID", source.gpu().card().id(),
            "pci_bus_id", text(DerivedField.BUS_ID.of(source)),
            // dcgm-exporter builds this from the index, though the device file goes by the minor.
            "device", "nvidia" + index,
            "modelName", text(DerivedField.NAME.of(source)),
            // Its releases differ in the spelling, and dashboards use either.
            "Hostname", options.host(),
            "hostname", options.host());
    for (Counters.Line line : fields) {
      labels = labels.add(line.name(), text(line.field().value(source)));
    }
    return labels;
  }

  /** As in dcgm-exporter, a shared device names one of its pods, so that sums count it once. */
  private Labels podLabels(GpuState gpu, Audience reader, Predicate<Pod> isOnIt) {
    return options.pods().on(gpu.card().id()).stream()
        .filter(pod -> !pod.name().isEmpty() && isOnIt.test(pod))
        .min(comparing(Pod::namespace).thenComparing(Pod::name).thenComparing(Pod::container))
        .map(
            pod ->
                reader.seesNames()
                    ? Labels.of(
                        "pod",
                        pod.name(),
                        "namespace",
                        pod.namespace(),
                        "container",
                        pod.container())
                    : Labels.of("pod_uid", pod.uid()))
        .orElse(Labels.EMPTY);
  }

  private static boolean isInGpuInstance(Pod pod, GpuState gpu, int gpuInstance) {
    return gpu.parts().instances().stream()
        .anyMatch(mig -> mig.gpuInstance() == gpuInstance && mig.uuid().equals(pod.migUuid()));
  }

  /** Every series is repeated for each job in the mapping. */
  private static List<Labels> jobLabels(List<String> jobs) {
    return jobs.isEmpty()
        ? List.of(Labels.EMPTY)
        : jobs.stream().map(job -> Labels.of("hpc_job", job)).toList();
  }

  private static Labels xidLabels(int xid) {
    String meaning = xid == 0 ? "No Error" : Rules.DEFAULTS.get("xid-" + xid).meaning();
    return Labels.of("err_code", Integer.toString(xid), "err_msg", meaning);
  }

  /** A field's value as a label. */
  static String text(@Nullable Object field) {
    return field instanceof Double value
        ? BigDecimal.valueOf(value).stripTrailingZeros().toPlainString()
        : Objects.toString(field, "");
  }
}
