package gpukeeper.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.testing.Scrape;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;

/** Fetches {@code /metrics} over a connection that stays open, as Prometheus does. */
record Scraper(String address) {
  byte[] fetch() throws IOException {
    URI metrics = URI.create("http://" + address + "/metrics");
    try (InputStream body = metrics.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
      return body.readAllBytes();
    }
  }

  Scrape parsed() throws IOException {
    return new Scrape(new String(fetch(), UTF_8));
  }

  /** Waits for an answer that holds this text. */
  void await(String text) throws IOException, InterruptedException {
    long deadline = System.nanoTime() + 120_000_000_000L;
    IOException last = null;
    while (System.nanoTime() - deadline < 0) {
      try {
        if (new String(fetch(), UTF_8).contains(text)) {
          return;
        }
      } catch (IOException notYet) {
        last = notYet;
      }
      Thread.sleep(10);
    }
    throw new IOException(address + " did not serve " + text.strip() + " in two minutes.", last);
  }
}
