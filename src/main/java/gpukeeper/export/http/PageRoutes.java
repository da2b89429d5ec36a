package gpukeeper.export.http;

import gpukeeper.api.Samples;
import gpukeeper.node.Node;
import gpukeeper.util.Resource;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.Handler;
import io.javalin.http.HttpStatus;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** The node page, and what only it plots. */
public record PageRoutes(Node node) implements Routes {
  private static final List<String> MODULES =
      List.of(
          "cards",
          "daemon",
          "dom",
          "findings",
          "format",
          "history",
          "hit",
          "host",
          "jobs",
          "names",
          "overview",
          "page",
          "plot",
          "recording",
          "table");

  @Override
  public void addTo(JavalinConfig config) {
    Routes.get(config, "/", this::page);
    Routes.get(config, "/page.css", file("page.css", "text/css"));
    for (String module : MODULES) {
      Routes.get(config, "/" + module + ".js", file(module + ".js", "text/javascript"));
    }
    Routes.get(config, "/icon.svg", file("icon.svg", "image/svg+xml"));
    Routes.get(config, "/api/v1/samples", this::samples);
  }

  private static Handler file(String name, String type) {
    return context ->
        context
            .contentType(type + "; charset=utf-8")
            .header("Cache-Control", "no-cache")
            .result(Resource.text(PageRoutes.class, name));
  }

  /** It names its source even to a reader that runs no script. */
  private void page(Context context) {
    context
        .contentType("text/html; charset=utf-8")
        .result(
            Resource.text(PageRoutes.class, "page.html")
                .replace("{source}", node.state().source()));
  }

  private void samples(Context context) {
    String seconds = Objects.requireNonNullElse(context.queryParam("seconds"), "60");
    if (seconds.matches("[1-9]|[1-5][0-9]|60")) {
      Routes.json(context, Samples.of(node, Duration.ofSeconds(Integer.parseInt(seconds))));
    } else {
      Routes.line(context, HttpStatus.BAD_REQUEST, "seconds takes a whole number from 1 to 60.");
    }
  }
}
