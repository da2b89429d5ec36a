package gpukeeper.export.http;

import gpukeeper.api.RecentHistory;
import gpukeeper.api.RecentHistory.Recorded;
import gpukeeper.api.Report;
import gpukeeper.health.Health;
import gpukeeper.jobs.JobsState;
import gpukeeper.node.Node;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import java.io.IOException;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;

/** The verdicts, the jobs and the history. */
public record StateRoutes(Node node, Supplier<JobsState> jobs, RecentHistory history)
    implements Routes {
  private static final String LISTED = "/api/v1/history lists them under recordings.";

  private record HealthAnswer(
      boolean healthy,
      Health health,
      String source,
      List<String> reasons,
      List<String> notices,
      boolean namesHidden) {}

  @Override
  public void addTo(JavalinConfig config) {
    Routes.get(config, "/health", this::health);
    Routes.get(config, "/api/v1/gpus", context -> Routes.json(context, report(context)));
    Routes.get(config, "/api/v1/jobs", context -> Routes.personal(context, jobs.get()));
    Routes.get(config, "/api/v1/history", context -> Routes.personal(context, history.latest()));
    Routes.get(config, "/api/v1/recording", this::recording);
  }

  private void recording(Context context) {
    try {
      Recorded fault =
          new Recorded(
              Objects.requireNonNullElse(context.queryParam("card"), ""),
              Instant.parse(Objects.requireNonNullElse(context.queryParam("time"), "")));
      history
          .recording(fault)
          .ifPresentOrElse(
              found -> Routes.personal(context, found),
              () ->
                  Routes.line(
                      context, HttpStatus.NOT_FOUND, "There is no such recording. " + LISTED));
    } catch (DateTimeParseException e) {
      Routes.line(context, HttpStatus.BAD_REQUEST, "Give a card and a time. " + LISTED);
    } catch (IOException e) {
      Routes.line(
          context,
          HttpStatus.SERVICE_UNAVAILABLE,
          "The recording cannot be read. On the node, `gpukeeper history --all` says why.");
    }
  }

  private void health(Context context) {
    Report state = report(context);
    Health health = state.health();
    context.status(health.works() ? HttpStatus.OK : HttpStatus.SERVICE_UNAVAILABLE);
    Routes.json(
        context,
        new HealthAnswer(
            health.works(),
            health,
            state.source(),
            state.reasons(),
            state.notices(),
            state.namesHidden()));
  }

  private Report report(Context context) {
    return RequestFilter.audience(context).view(Report.of(node.state()));
  }
}
