package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Startd;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds a job in the local schedd or, on a node that has none, in the pool's. */
final class JobSearch {
  /**
   * How the search ended.
   *
   * @param ad null if no schedd knows the job
   * @param problem why a schedd that might know it could not be asked
   */
  record Found(@Nullable ClassAd ad, boolean queued, @Nullable String problem) {}

  /** For all of the search. A job that is not there has the whole history read. */
  private static final Duration LIMIT = Duration.ofMinutes(1);

  private static final List<String> ATTRIBUTES =
      List.of(
          "JobStatus",
          "RequestGPUs",
          "AssignedGPUs",
          "RemoteHost",
          "LastRemoteHost",
          "RemoteWallClockTime",
          "HookKeyword",
          "JobCurrentStartDate",
          "GPUsAttemptUsage");

  private final String job;
  private final @Nullable String attribute;
  private final long deadline = System.nanoTime() + LIMIT.toNanos();

  JobSearch(String job, @Nullable String attribute) {
    this.job = job;
    this.attribute = attribute;
  }

  /** Each schedd numbers its own jobs, so of several the one that ran here is meant. */
  Found find(Predicate<ClassAd> ranHere) {
    Found best = at(List.of());
    if (best.problem() == null) {
      return best;
    }
    List<String> schedds =
        Answer.to(Startd.STATUS, "-schedd", "-af", "Name").text().lines().toList();
    for (int at = 0; at < schedds.size() && System.nanoTime() - deadline < 0; at++) {
      Found found = at(List.of("-name", schedds.get(at)));
      if (found.ad() != null && ranHere.test(found.ad())) {
        return found;
      }
      if (best.ad() == null && (at == 0 || found.ad() != null || found.problem() != null)) {
        best = found;
      }
    }
    return best;
  }

  /** The queue comes first, since a job moves from there to the history. */
  private Found at(List<String> schedd) {
    Found queued = ask(List.of("condor_q", "-allusers"), schedd, true);
    return queued.ad() != null || queued.problem() != null
        ? queued
        : ask(List.of("condor_history", "-limit", "1"), schedd, false);
  }

  private Found ask(List<String> program, List<String> schedd, boolean queue) {
    List<String> command = new ArrayList<>(program);
    command.addAll(schedd);
    // Evaluated, since a figure may be an expression.
    command.addAll(List.of(job, "-af:lnV"));
    command.addAll(ATTRIBUTES);
    command.addAll(JobChecks.FIGURES);
    Optional.ofNullable(attribute).ifPresent(command::add);
    long seconds = Math.max(1, Duration.ofNanos(deadline - System.nanoTime()).toSeconds() / 2);
    Answer answer = Answer.to(command, Duration.ofSeconds(seconds));
    ClassAd ad = new ClassAd(answer.text());
    return new Found(ad.hasNumber("JobStatus") ? ad : null, queue, answer.problem());
  }
}
