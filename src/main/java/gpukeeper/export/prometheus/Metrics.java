package gpukeeper.export.prometheus;

import gpukeeper.gpu.CallTally;
import gpukeeper.jobs.JobsState;
import gpukeeper.node.NodeState;
import gpukeeper.scheduler.kubernetes.Pods;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What {@code /metrics} gives: the node's series, and the daemon's own meters in Micrometer. */
public final class Metrics {
  private static final String TEXT = "text/plain; version=0.0.4; charset=utf-8";
  private static final String OPEN_METRICS =
      "application/openmetrics-text; version=1.0.0; charset=utf-8";

  /** Series that write themselves, in Prometheus's text format. */
  public interface TextSeries {
    void write(Writer out) throws IOException;
  }

  private final List<Consumer<Series>> collectors = new ArrayList<>();
  private final List<TextSeries> textSeries = new ArrayList<>();
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  public Metrics(
      String version,
      Supplier<NodeState> node,
      Supplier<List<CallTally>> calls,
      BooleanSupplier runFolderFailing) {
    collectors.add(new NodeCollector(version, node, calls)::collect);
    Gauge.builder("gpukeeper.run.folder.writable", () -> runFolderFailing.getAsBoolean() ? 0 : 1)
        .description("1 if machine.ad and status.json were written at the last try.")
        .register(registry);
    double started = System.currentTimeMillis() / 1000.0;
    Gauge.builder("process.start.time", () -> started)
        .baseUnit("seconds")
        .description("When the daemon started, in Unix time.")
        .register(registry);
    Gauge.builder("process.resident.memory", OwnUsage::residentBytes)
        .baseUnit("bytes")
        .description("The daemon's resident memory.")
        .register(registry);
    FunctionCounter.builder("process.cpu", this, unused -> OwnUsage.cpuSeconds())
        .baseUnit("seconds")
        .description("The daemon's processor time.")
        .register(registry);
  }

  public void addJobs(Supplier<JobsState> jobs) {
    collectors.add(new JobCollector(jobs)::collect);
  }

  public void addPods(Supplier<NodeState> node, Pods pods) {
    collectors.add(new PodCollector(node, pods)::collect);
  }

  /** Every answer is Prometheus text from then on. Call this before the first scrape. */
  public void addText(TextSeries series) {
    textSeries.add(series);
  }

  /** The content type that suits an {@code Accept} header. */
  public String contentType(@Nullable String accept) {
    return textSeries.isEmpty() && accept != null && accept.contains("application/openmetrics-text")
        ? OPEN_METRICS
        : TEXT;
  }

  public void scrape(OutputStream out, String contentType) throws IOException {
    Series collected = new Series();
    collectors.forEach(collector -> collector.accept(collected));
    collected.write(out, contentType.equals(OPEN_METRICS));
    // After them, since it ends an OpenMetrics answer.
    registry.scrape(out, contentType);
    for (TextSeries series : textSeries) {
      Writer text = new BufferedWriter(new OutputStreamWriter(out, StandardCharsets.UTF_8));
      series.write(text);
      text.flush();
    }
  }
}
