package gpukeeper.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A real Prometheus server on the host's loopback, which scrapes one target. */
public final class Prometheus extends Sandbox {
  /** One value of a query's answer. */
  public record Sample(Map<String, String> labels, double value) {}

  private static final Pattern LISTENING =
      Pattern.compile("\"Listening on\" address=127\\.0\\.0\\.1:(\\d+)\\s");

  private static final String CONFIGURATION =
      """
      scrape_configs:
        - job_name: gpukeeper
          scrape_interval: %dms
          static_configs:
            - targets: ['127.0.0.1:%d']
      """;

  private Prometheus() {
    super("prometheus", DebianRoot.TRIXIE, Network.HOST);
  }

  /** Scrapes {@code /metrics} on a port of 127.0.0.1. Returns after the first try, good or bad. */
  public static Prometheus start(int targetPort, Duration interval) {
    return start(CONFIGURATION.formatted(interval.toMillis(), targetPort), interval);
  }

  /** The same with a whole {@code prometheus.yml}. */
  public static Prometheus start(String configuration, Duration interval) {
    Prometheus server = new Prometheus();
    server.startOrClose(
        () -> {
          server.feed("root", configuration, "/rig/prometheus/start.sh").text();
          server.await("the server", Host.PATIENCE, server::isReady);
          server.await(
              "the first scrape",
              Host.PATIENCE.plus(interval),
              () -> !server.query("up").isEmpty());
        });
    return server;
  }

  /** What {@code promtool check metrics} says of an exposition. Clean is status 0 and no output. */
  public static Outcome checkMetrics(String exposition) {
    String root = DebianRoot.TRIXIE.path().toString();
    ProcessBuilder promtool =
        new ProcessBuilder("unshare", "--root", root, "/usr/bin/promtool", "check", "metrics");
    return Host.run(promtool, exposition, Host.PATIENCE);
  }

  /** The server's own port, which the kernel chose. */
  public int port() {
    Matcher listening = LISTENING.matcher(log());
    if (!listening.find()) {
      throw new AssertionError("Prometheus names no port:\n" + log());
    }
    return Integer.parseInt(listening.group(1));
  }

  /** Evaluates a query now. A range gives each series' samples in a row, oldest first. */
  public List<Sample> query(String promql) {
    Response response = get(port(), "/api/v1/query?query=" + URLEncoder.encode(promql, UTF_8));
    if (response.status() != 200) {
      throw new AssertionError("Prometheus refused " + promql + ": " + response);
    }
    JsonObject data =
        JsonParser.parseString(response.body()).getAsJsonObject().getAsJsonObject("data");
    if (data.get("resultType").getAsString().equals("scalar")) {
      return List.of(sample(Map.of(), data.get("result")));
    }
    List<Sample> samples = new ArrayList<>();
    for (JsonElement element : data.getAsJsonArray("result")) {
      JsonObject series = element.getAsJsonObject();
      Map<String, String> labels = new TreeMap<>();
      series.getAsJsonObject("metric").asMap().forEach((k, v) -> labels.put(k, v.getAsString()));
      Iterable<JsonElement> points =
          series.has("values") ? series.getAsJsonArray("values") : List.of(series.get("value"));
      points.forEach(point -> samples.add(sample(labels, point)));
    }
    return samples;
  }

  private static Sample sample(Map<String, String> labels, JsonElement timeAndValue) {
    String value = timeAndValue.getAsJsonArray().get(1).getAsString();
    return new Sample(labels, Double.parseDouble(value.replace("Inf", "Infinity")));
  }

  private boolean isReady() {
    return LISTENING.matcher(log()).find() && get(port(), "/-/ready").status() == 200;
  }

  private String log() {
    return Host.read(logFolder().resolve("prometheus.log"));
  }
}
