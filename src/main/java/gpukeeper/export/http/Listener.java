package gpukeeper.export.http;

import gpukeeper.export.http.secure.Security;
import java.time.Duration;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.server.AbstractConnectionFactory;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.thread.Scheduler;

/** The listening socket, with the limits that keep a client from using up the daemon. */
final class Listener {
  private static final int MOST_CONNECTIONS = 256;
  private static final int LARGEST_HEADER = 8 << 10;

  private static final Duration SLOWEST_REQUEST = Duration.ofSeconds(10);

  /** Longer than the usual scrape intervals, so that Prometheus keeps its connection. */
  private static final Duration LONGEST_REST = Duration.ofSeconds(75);

  private Listener() {}

  /** An empty host is all addresses. */
  static ServerConnector open(
      Server server, HttpConfiguration http, String host, int port, Security security) {
    http.setRequestHeaderSize(LARGEST_HEADER);
    http.setIdleTimeout(SLOWEST_REQUEST.toMillis());

    http.setSendServerVersion(false);
    HttpConnectionFactory plain = new HttpConnectionFactory(http);
    // Nodes are scraped by address as well as by name, so the name is the client's to check.
    security.tls().ifPresent(tls -> http.addCustomizer(new SecureRequestCustomizer(false)));
    ServerConnector connector =
        new ServerConnector(
            server,
            0,
            1,
            AbstractConnectionFactory.getFactories(security.tls().orElse(null), plain));
    connector.setHost(host.isEmpty() ? null : host);
    connector.setPort(port);
    connector.setIdleTimeout(LONGEST_REST.toMillis());
    plain.addEventListener(
        new Connection.Listener() {
          @Override
          public void onOpened(Connection connection) {
            new RequestDeadline(connection, connector.getScheduler()).run();
          }
        });
    NetworkConnectionLimit limit = new NetworkConnectionLimit(MOST_CONNECTIONS, connector);
    limit.setEndPointIdleTimeout(Duration.ofSeconds(1).toMillis());
    server.addBean(limit);
    return connector;
  }

  /** Jetty's idle timeout starts afresh with every byte, so a trickle would never meet it. */
  private static final class RequestDeadline implements Runnable {

    private final Connection connection;
    private final Scheduler scheduler;
    private long requests;
    private long bytesAtRest = -1;
    private boolean underWay;

    RequestDeadline(Connection connection, Scheduler scheduler) {
      this.connection = connection;
      this.scheduler = scheduler;
    }

    @Override
    public void run() {
      if (connection.getMessagesIn() != requests) {
        requests = connection.getMessagesIn();
        bytesAtRest = connection.getBytesIn();
        underWay = false;
      } else if (underWay) {
        connection.getEndPoint().close();
      } else {
        underWay = connection.getBytesIn() != bytesAtRest;
      }
      if (connection.getEndPoint().isOpen()) {
        scheduler.schedule(this, SLOWEST_REQUEST);
      }
    }
  }
}
