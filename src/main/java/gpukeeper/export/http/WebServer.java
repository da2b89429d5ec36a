package gpukeeper.export.http;

import gpukeeper.api.RecentHistory;
import gpukeeper.api.Report;
import gpukeeper.api.Samples;
import gpukeeper.export.http.secure.Security;
import gpukeeper.export.prometheus.Metrics;
import gpukeeper.health.Health;
import gpukeeper.jobs.JobsState;
import gpukeeper.node.Node;
import gpukeeper.util.Json;
import gpukeeper.util.Resource;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.Handler;
import io.javalin.http.HttpStatus;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.eclipse.jetty.server.LowResourceMonitor;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.slf4j.LoggerFactory;

/** The read-only HTTP routes. None of them waits for the driver. */
public final class WebServer {
  static final String TEXT = "text/plain; charset=utf-8";

  private static final int MOST_THREADS = 8;

  private record HealthAnswer(
      boolean healthy, Health health, String source, List<String> reasons, List<String> notices) {}

  private final Node node;
  private final Supplier<JobsState> jobs;
  private final RecentHistory history;
  private final Metrics metrics;
  private final BooleanSupplier ready;

  public WebServer(
      Node node,
      Supplier<JobsState> jobs,
      RecentHistory history,
      Metrics metrics,
      BooleanSupplier ready) {
    this.node = node;
    this.jobs = jobs;
    this.history = history;
    this.metrics = metrics;
    this.ready = ready;
  }

  /** Returns the port, which the system chooses if {@code port} is 0. An empty host is all. */
  public int start(String host, int port, Security security) throws IOException {
    Javalin app =
        Javalin.create(
            config -> {
              keepSmall(config);
              config.jetty.addConnector(
                  (server, http) -> Listener.open(server, http, host, port, security));
              config.routes.before(new RequestFilter(security)::admit);
              addRoutes(config);
            });
    try {
      return app.start().port();
    } catch (RuntimeException e) {
      Throwable cause = e;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      throw new IOException(
          cause.getMessage() == null ? "the address is not known" : cause.getMessage(), e);
    }
  }

  private static void keepSmall(JavalinConfig config) {
    config.startup.showJavalinBanner = false;
    config.startup.showOldJavalinVersionWarning = false;
    config.startup.startupWatcherEnabled = false;
    config.http.compressionStrategy = CompressionStrategy.NONE;
    // Jetty's own queue starts JMX to learn the size of a pointer, which costs megabytes.
    QueuedThreadPool threads = new QueuedThreadPool(MOST_THREADS, 2, new LinkedBlockingQueue<>());
    threads.setName("http");
    threads.setReservedThreads(0);
    config.jetty.threadPool = threads;
    // It would wake every second, and has no limit to watch.
    config.jetty.modifyServer(
        server -> server.removeBean(server.getBean(LowResourceMonitor.class)));
  }

  private void addRoutes(JavalinConfig config) {
    config.http.prefer405over404 = true;
    config.routes.exception(Exception.class, WebServer::failed);
    route(config, "/", this::page);
    route(config, "/page.css", file("page.css", "text/css"));
    route(config, "/page.js", file("page.js", "text/javascript"));
    route(config, "/plot.js", file("plot.js", "text/javascript"));
    route(config, "/icon.svg", file("icon.svg", "image/svg+xml"));
    route(config, "/metrics", this::metrics);
    route(
        config,
        "/livez",
        context -> probe(context, node.alive(), "The daemon has stopped judging the node."));
    route(
        config,
        "/readyz",
        context -> probe(context, ready.getAsBoolean(), "The node has not been read yet."));
    route(config, "/health", this::health);
    route(config, "/api/v1/gpus", context -> json(context, Report.of(node.state())));
    route(config, "/api/v1/jobs", context -> json(context, jobs.get()));
    route(config, "/api/v1/history", context -> json(context, history.latest()));
    route(config, "/api/v1/samples", this::samples);
  }

  /** Javalin would answer HEAD with 200 whatever the route says. */
  private static void route(JavalinConfig config, String path, Handler handler) {
    config.routes.get(path, handler);
    config.routes.head(path, handler);
  }

  private static void failed(Exception e, Context context) {
    // A client that went away is no news.
    if (!(e instanceof IOException)) {
      LoggerFactory.getLogger(WebServer.class).error("Cannot answer {}", context.path(), e);
    }
    context.status(HttpStatus.INTERNAL_SERVER_ERROR);
  }

  private static Handler file(String name, String type) {
    return context ->
        context
            .contentType(type + "; charset=utf-8")
            .header("Cache-Control", "no-cache")
            .result(Resource.text(WebServer.class, name));
  }

  /** It names its source even to a reader that runs no script. */
  private void page(Context context) {
    context
        .contentType("text/html; charset=utf-8")
        .result(
            Resource.text(WebServer.class, "page.html").replace("{source}", node.state().source()));
  }

  private void metrics(Context context) throws IOException {
    String type = metrics.contentType(context.header("Accept"));
    context.contentType(type);
    metrics.scrape(context.res().getOutputStream(), type);
  }

  private void health(Context context) {
    Report state = Report.of(node.state());
    Health health = state.health();
    context.status(health.works() ? HttpStatus.OK : HttpStatus.SERVICE_UNAVAILABLE);
    json(
        context,
        new HealthAnswer(health.works(), health, state.source(), state.reasons(), state.notices()));
  }

  private void samples(Context context) {
    String seconds = Objects.requireNonNullElse(context.queryParam("seconds"), "60");
    if (seconds.matches("[1-9]|[1-5][0-9]|60")) {
      json(context, Samples.of(node, Duration.ofSeconds(Integer.parseInt(seconds))));
    } else {
      context
          .status(HttpStatus.BAD_REQUEST)
          .contentType(TEXT)
          .result("seconds takes a whole number from 1 to 60.\n");
    }
  }

  private static void probe(Context context, boolean ok, String whyNot) {
    context
        .status(ok ? HttpStatus.OK : HttpStatus.SERVICE_UNAVAILABLE)
        .contentType(TEXT)
        .result(ok ? "ok\n" : whyNot + "\n");
  }

  private static void json(Context context, Object answer) {
    context
        .contentType("application/json")
        .result((Json.whole(answer) + "\n").getBytes(StandardCharsets.UTF_8));
  }
}
