package gpukeeper.export.http;

import gpukeeper.util.Audience;
import gpukeeper.util.Json;
import gpukeeper.util.Personal;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.Handler;
import io.javalin.http.HttpStatus;
import java.nio.charset.StandardCharsets;

/** A group of read-only routes. None of them waits for the driver. */
public interface Routes {
  void addTo(JavalinConfig config);

  /** Javalin would answer HEAD with 200 whatever the route says. */
  static void get(JavalinConfig config, String path, Handler handler) {
    config.routes.get(path, handler);
    config.routes.head(path, handler);
  }

  static void json(Context context, Object answer) {
    context
        .contentType("application/json")
        .result((Json.whole(answer) + "\n").getBytes(StandardCharsets.UTF_8));
  }

  static void line(Context context, HttpStatus status, String text) {
    context.status(status).contentType("text/plain; charset=utf-8").result(text + "\n");
  }

  /** Answers with as much as the reader may see, and says so in {@code names_hidden}. */
  static <T extends Personal<T>> void personal(Context context, T answer) {
    Audience reader = RequestFilter.audience(context);
    json(context, Json.with(reader.view(answer), "names_hidden", !reader.seesNames()));
  }
}
