package gpukeeper.selftest.report;

import gpukeeper.api.Report;
import gpukeeper.api.RunFolder;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;

/** The real daemon with its default settings, on folders and a loopback port of its own. */
final class ScratchDaemon implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);

  private final Child child;
  private final RunFolder folder;
  private final String address;

  ScratchDaemon(Children children) throws IOException {
    try (ServerSocket free =
        new ServerSocket(0, 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
      address = "127.0.0.1:" + free.getLocalPort();
    }
    Path path = children.newFolder();
    folder = new RunFolder(path);
    child = children.gpukeeper("daemon", path, "run", "--listen", address);
  }

  /** Its latest report, once it has read the node. Fails if it has ended. */
  Report report(Deadline deadline) throws IOException, InterruptedException {
    while (true) {
      child.requireAlive();
      try {
        Report report = folder.read();
        if (report.ready()) {
          return report;
        }
      } catch (NoSuchFileException notYet) {
        // It is still starting.
      }
      if (deadline.passed()) {
        throw NotDone.failed("The daemon had not read the node when the time ran out.");
      }
      deadline.sleep(POLL);
    }
  }

  String metrics(Duration patience) throws IOException {
    URLConnection scrape =
        URI.create("http://" + address + "/metrics").toURL().openConnection(Proxy.NO_PROXY);
    // Zero would wait for ever.
    scrape.setConnectTimeout((int) patience.toMillis() + 1);
    scrape.setReadTimeout((int) patience.toMillis() + 1);
    try (InputStream text = scrape.getInputStream()) {
      return new String(text.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  @Override
  public void close() {
    child.close();
  }
}
