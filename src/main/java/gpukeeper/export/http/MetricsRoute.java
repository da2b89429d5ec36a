package gpukeeper.export.http;

import gpukeeper.export.prometheus.Metrics;
import gpukeeper.util.Audience;
import gpukeeper.util.Threads;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Function;

/**
 * What Prometheus scrapes. One text is made at a time, off the server's threads, and all who asked
 * for it before it was begun get that one. So a crowd of scrapers costs what two do.
 */
public final class MetricsRoute implements Routes {
  private record Wish(Audience reader, String contentType) {}

  private final Function<Audience, Metrics> shownTo;
  private final Map<Wish, CompletableFuture<Body>> notBegun = new ConcurrentHashMap<>();
  private final Executor writer =
      Executors.newSingleThreadExecutor(work -> Threads.unstarted("metrics", work));

  public MetricsRoute(Function<Audience, Metrics> shownTo) {
    this.shownTo = shownTo;
  }

  @Override
  public void addTo(JavalinConfig config) {
    Routes.get(config, "/metrics", this::scrape);
  }

  private void scrape(Context context) {
    Audience reader = RequestFilter.audience(context);
    Wish wish = new Wish(reader, shownTo.apply(reader).contentType(context.header("Accept")));
    context.contentType(wish.contentType());
    context.future(
        () ->
            notBegun
                .computeIfAbsent(wish, it -> CompletableFuture.supplyAsync(() -> write(it), writer))
                .thenAccept(body -> Outbox.share(context, body)));
  }

  private Body write(Wish wish) {
    notBegun.remove(wish);
    Body body = new Body();
    try {
      shownTo.apply(wish.reader()).scrape(body, wish.contentType());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return body;
  }
}
