package gpukeeper.scheduler.htcondor.history;

import gpukeeper.scheduler.htcondor.history.Ad.Field;
import gpukeeper.scheduler.htcondor.history.Ad.Source;
import gpukeeper.usage.GpuJob;
import gpukeeper.usage.JobHistory;
import gpukeeper.usage.JobSorter;
import gpukeeper.usage.Period;
import gpukeeper.usage.QueryLog;
import gpukeeper.usage.Rows;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The jobs of this access point. */
public final class CondorHistory implements JobHistory {
  private static final String WHERE = "Run this on the access point that had the jobs";

  @Override
  public String program() {
    return "condor_history";
  }

  @Override
  public void job(String id, QueryLog log, Consumer<GpuJob> found) {
    if (!id.matches("[1-9]\\d{0,8}(\\.\\d{1,9})?")) {
      throw new Failure(
          Failure.USAGE,
          "'%s' is not an HTCondor job. Write 812.0, or 812 for the whole cluster."
              .formatted(Text.oneLine(id, 100)));
    }
    Search search = new Search(log, List.of(id), ad -> true);
    search.run(jobs -> found.accept(jobs.get(jobs.size() - 1)));
    // A job that is in the history has left the queue.
    if (search.queueFailure != null && (search.oldest == null || !id.contains("."))) {
      log.failure(search.queueFailure);
    }
    if (!search.anyFound) {
      throw new Failure(
          search.queueFailure != null && search.oldest == null
              ? "Job " + id + " is not in the history. " + search.queueFailure
              : search.whyNot(id));
    }
  }

  /** Ads are not in the order of any time that they hold, so all are read. */
  @Override
  public void period(Period period, QueryLog log, Consumer<GpuJob> found) {
    Search search =
        new Search(
            log,
            List.of(),
            ad ->
                ad.number(Field.JobStartDate) < period.until()
                    && (!ad.isSettled() || ad.end() + 3600 >= period.since()));
    search.run(jobs -> jobs.forEach(found));
    if (search.queueFailure != null) {
      log.failure(search.queueFailure);
    }
    if (search.oldest == null) {
      String empty =
          "The job history is empty, or closed to you. "
              + WHERE
              + ", and check the file that `condor_config_val HISTORY` names.";
      if (!search.anyFound) {
        throw new Failure(empty);
      }
      log.note(empty);
    } else if (search.oldest.number(Field.EnteredCurrentStatus) > period.since()) {
      log.note(
          "The history begins at %s. Any job that left earlier is missing; MAX_HISTORY_LOG says how"
                  .formatted(
                      Instant.ofEpochSecond(search.oldest.number(Field.EnteredCurrentStatus)))
              + " much is kept.");
    }
  }

  private static final class Search {
    private final QueryLog log;
    private final List<String> selection;
    private final Predicate<Ad> wanted;

    private @Nullable String queueFailure;
    private @Nullable Ad oldest;
    private boolean anyAd;
    private boolean anyRan;
    private boolean anyFound;

    Search(QueryLog log, List<String> selection, Predicate<Ad> wanted) {
      this.log = log;
      this.selection = selection;
      this.wanted = wanted;
    }

    /** In the order in which a job moves, so that one that ends meanwhile is not missed. */
    void run(Consumer<List<GpuJob>> jobsOfOneId) {
      try (JobSorter sorter = new JobSorter()) {
        readQueue(sorter);
        readHistory(sorter);
        readEpochs(sorter);
        long now = Instant.now().getEpochSecond();
        sorter.forEachJob(
            log, rows -> jobsOfOneId.accept(JobAds.jobs(rows.stream().map(Ad::new).toList(), now)));
      }
    }

    private void readQueue(JobSorter sorter) {
      log.step("Reading the queue");
      try {
        // Nearly all of a long queue has never started.
        if (selection.isEmpty()) {
          read(Source.QUEUE, sorter, "condor_q", "-allusers", "-constraint", "JobStartDate > 0");
        } else {
          read(Source.QUEUE, sorter, "condor_q", "-allusers");
        }
      } catch (IOException e) {
        queueFailure =
            "condor_q failed (%s), so jobs in the queue are missing. Try again when the schedd is up."
                .formatted(e.getMessage());
      }
    }

    private void readHistory(JobSorter sorter) {
      log.step("Reading the history");
      try {
        read(Source.HISTORY, sorter, "condor_history");
      } catch (IOException e) {
        throw failure(e, "HISTORY");
      }
    }

    private void readEpochs(JobSorter sorter) {
      log.step("Reading the epoch history");
      try {
        try {
          read(Source.EPOCHS, sorter, "condor_history", "-epochs");
        } catch (IOException e) {
          if (!String.valueOf(e.getMessage()).contains("JOB_EPOCH_HISTORY")) {
            throw e;
          }
          read(Source.EPOCHS, sorter, "condor_history", "-epochs", "-directory");
        }
      } catch (IOException e) {
        // Where it is off, the report says which attempts it lacks.
        if (!String.valueOf(e.getMessage())
            .matches(".*(No Job Run Instance|JOB_EPOCH_HISTORY).*")) {
          log.failure(
              failure(e, "JOB_EPOCH_HISTORY").getMessage() + " Earlier attempts are missing.");
        }
      }
    }

    private void read(Source source, JobSorter sorter, String... program) throws IOException {
      List<String> command = new ArrayList<>(List.of(program));
      command.addAll(selection);
      command.add("-af");
      for (Field field : Field.values()) {
        command.addAll(List.of(field.expression, '"' + Rows.DELIMITER + '"'));
      }
      Rows.of(
          command, Map.of(), Field.values().length, log, row -> take(Ad.of(row, source), sorter));
    }

    private void take(Ad ad, JobSorter sorter) {
      anyAd = true;
      anyRan |= ad.start() > 0;
      oldest = ad.source() == Source.HISTORY ? ad : oldest;
      if (ad.hasRunInSlot() && ad.gpus() > 0 && wanted.test(ad)) {
        anyFound = true;
        sorter.add(ad.cells());
      }
    }

    String whyNot(String id) {
      if (!anyAd) {
        return "Job %s is in neither the queue nor the history. %s; an old one may have been"
                .formatted(id, WHERE)
            + " rotated out.";
      }
      return anyRan
          ? "Job " + id + " has had no GPU. A job asks for one with request_gpus."
          : "Job " + id + " has not run, so it has held no GPU. Ask again when it has.";
    }

    private static Failure failure(IOException e, String knob) {
      return new Failure(
          "condor_history failed (%s). %s, which needs %s set to a file that you may read."
              .formatted(e.getMessage(), WHERE, knob));
    }
  }
}
