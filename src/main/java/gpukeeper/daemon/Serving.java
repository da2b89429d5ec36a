package gpukeeper.daemon;

import gpukeeper.api.RecentHistory;
import gpukeeper.config.Listen;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.export.http.MetricsRoute;
import gpukeeper.export.http.PageRoutes;
import gpukeeper.export.http.ProbeRoutes;
import gpukeeper.export.http.StateRoutes;
import gpukeeper.export.http.WebServer;
import gpukeeper.export.http.secure.Security;
import gpukeeper.node.Node;
import gpukeeper.node.Notice;
import gpukeeper.scheduler.JobContext;
import gpukeeper.util.Failure;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/** Wires the daemon's HTTP side. */
final class Serving {
  private Serving() {}

  /** Returns the address to show a person. */
  static String start(
      JobContext jobs, Supervisor supervisor, BooleanSupplier ready, NodeMetrics metrics) {
    Settings settings = jobs.installation().settings;
    Node node = jobs.node();
    Security security =
        new Security(
            settings.given(Setting.WEB_CONFIG_FILE).orElse(null), jobs.installation().audience());
    WebServer server =
        new WebServer(
            List.of(
                new ProbeRoutes(node, ready),
                new MetricsRoute(metrics::shownTo),
                new StateRoutes(
                    node, jobs.accountant()::state, new RecentHistory(node.setup().stateFolder())),
                new PageRoutes(node)));
    Listen address = settings.get(Setting.LISTEN);
    try {
      int port = server.start(address.host(), address.port(), security);
      security.whyOpen().ifPresent(LoggerFactory.getLogger(Serving.class)::warn);
      supervisor.start(Notice.WEB_CONFIG, () -> lookAgain(security));
      boolean everywhere = List.of("", "0.0.0.0", "::").contains(address.host());
      return (security.tls().isPresent() ? "https://" : "http://")
          + new Listen(everywhere ? "localhost" : address.host(), port);
    } catch (IOException e) {
      throw new Failure(
          "Cannot listen on "
              + address
              + ": "
              + e.getMessage()
              + ". Stop what uses that port, or choose another address with --listen.");
    }
  }

  /** TLS alone is a choice. A file that is empty or not in force is a notice. */
  private static Duration lookAgain(Security security) throws IOException {
    Duration pause = security.lookAgain();
    Optional<String> notice =
        security.whyOutdated().or(() -> security.whyOpen().filter(why -> security.tls().isEmpty()));
    if (notice.isPresent()) {
      throw new IOException(notice.get());
    }
    return pause;
  }
}
