package gpukeeper.daemon;

import gpukeeper.api.RecentHistory;
import gpukeeper.config.Listen;
import gpukeeper.config.ServeSettings;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.export.dcgm.DcgmExporter;
import gpukeeper.export.http.WebServer;
import gpukeeper.export.http.secure.Security;
import gpukeeper.export.prometheus.Metrics;
import gpukeeper.export.runfolder.Publisher;
import gpukeeper.installation.Installation;
import gpukeeper.node.Node;
import gpukeeper.node.NodeSetup;
import gpukeeper.scheduler.kubernetes.Pods;
import gpukeeper.util.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Wires the daemon's HTTP side. */
public final class Serving {
  private Serving() {}

  /** Returns the address to show a person. */
  public static String start(
      Settings settings,
      NodeSetup setup,
      Node node,
      JobAccounting accounting,
      Pods pods,
      Publisher publisher) {
    Metrics metrics =
        new Metrics(Installation.VERSION, node::state, node::calls, publisher::failing);
    metrics.addJobs(accounting.accountant::state);
    metrics.addPods(node::state, pods);
    Path counters = settings.given(ServeSettings.DCGM_COUNTERS).orElse(null);
    Path jobMapping = settings.given(ServeSettings.DCGM_JOB_MAPPING_DIR).orElse(null);
    if (settings.given(ServeSettings.DCGM_NAMES).orElse(counters != null || jobMapping != null)) {
      DcgmExporter dcgm =
          new DcgmExporter(
              new DcgmExporter.Options(counters, jobMapping, hostName(), pods),
              node.meters(),
              setup.source()::want);
      metrics.add("DCGM", series -> dcgm.collect(node.state(), series));
    }
    Security security = new Security(settings.given(ServeSettings.WEB_CONFIG_FILE).orElse(null));
    WebServer server =
        new WebServer(
            node,
            accounting.accountant::state,
            new RecentHistory(setup.stateFolder()),
            metrics,
            publisher::caughtUp);
    Listen address = settings.get(Setting.LISTEN);
    try {
      int port = server.start(address.host(), address.port(), security);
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

  /** From the kernel, since Java would ask the name service and may wait for it. */
  private static String hostName() {
    String node = System.getenv().getOrDefault("NODE_NAME", "");
    try {
      return node.isEmpty() ? Files.readString(Path.of("/proc/sys/kernel/hostname")).strip() : node;
    } catch (IOException noProc) {
      return "";
    }
  }
}
