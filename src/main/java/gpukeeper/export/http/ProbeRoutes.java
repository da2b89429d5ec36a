package gpukeeper.export.http;

import gpukeeper.node.Node;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import java.util.function.BooleanSupplier;

/** Whether the daemon lives and is ready, which tells nothing about the node. */
public record ProbeRoutes(Node node, BooleanSupplier ready) implements Routes {
  @Override
  public void addTo(JavalinConfig config) {
    Routes.get(
        config,
        "/livez",
        context -> probe(context, node.alive(), "The daemon has stopped judging the node."));
    Routes.get(
        config,
        "/readyz",
        context -> probe(context, ready.getAsBoolean(), "The node has not been read yet."));
  }

  private static void probe(Context context, boolean ok, String whyNot) {
    Routes.line(context, ok ? HttpStatus.OK : HttpStatus.SERVICE_UNAVAILABLE, ok ? "ok" : whyNot);
  }
}
