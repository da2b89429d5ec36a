package gpukeeper.scheduler.slurm.history;

import gpukeeper.scheduler.slurm.history.SacctRow.Field;
import gpukeeper.usage.GpuJob;
import gpukeeper.usage.JobHistory;
import gpukeeper.usage.JobSorter;
import gpukeeper.usage.Period;
import gpukeeper.usage.QueryLog;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The jobs in Slurm's database. */
public final class SlurmHistory implements JobHistory {
  private static final Pattern ID = Pattern.compile("[1-9]\\d{0,9}([_+]\\d{1,10})?");
  private static final String TRACK = "AccountingStorageTRES=gres/gpu in slurm.conf";

  @Override
  public String program() {
    return "sacct";
  }

  @Override
  public void job(String id, QueryLog log, Consumer<GpuJob> found) {
    if (!ID.matcher(id).matches() || overflows(id)) {
      throw new Failure(
          Failure.USAGE,
          "'%s' is not a Slurm job. Write 812, 812_3 or 812+1; a step has no figures of its own."
              .formatted(Text.oneLine(id, 100)));
    }
    new Search(log, found).job(id);
  }

  /** sacct would cut such a number to 32 bits, and answer with another job. */
  private static boolean overflows(String id) {
    return Stream.of(id.split("[_+]", -1)).anyMatch(part -> Long.parseLong(part) >= 1L << 32);
  }

  @Override
  public void period(Period period, QueryLog log, Consumer<GpuJob> found) {
    new Search(log, found).period(period);
  }

  private static final class Search {
    private static final int IDS_AT_ONCE = 1000;

    private final long now = Instant.now().getEpochSecond();
    private final QueryLog log;
    private final Sacct sacct;
    private final Consumer<GpuJob> found;

    /** By raw id, the rows so far of jobs whose entries may be on a record outside the period. */
    private final Map<String, List<SacctRow>> unsure = new HashMap<>();

    private String lastUser = "";
    private boolean oneUser = true;
    private boolean anyRow;
    private boolean anyStarted;
    private boolean anyPlaceholder;
    private boolean anyTracked;
    private boolean anyFound;

    Search(QueryLog log, Consumer<GpuJob> found) {
      this.log = log;
      this.sacct = new Sacct(log);
      this.found = found;
    }

    void job(String id) {
      log.step("Reading sacct");
      try (JobSorter sorter = new JobSorter()) {
        sacct.jobs(List.of(id), row -> take(row, sorter));
        sorter.forEachJob(
            log,
            cells -> {
              List<GpuJob> jobs = JobRows.jobs(rows(cells), now);
              handOver(jobs.get(jobs.size() - 1));
            });
      }
      if (!anyFound) {
        throw new Failure(whyNot().formatted(id));
      }
    }

    private String whyNot() {
      if (!anyRow) {
        return "sacct shows you no job %s. Check the id with `sacct -X`. PrivateData hides other"
            + " users' jobs, and old records may have been purged.";
      }
      if (anyPlaceholder) {
        return "Job %s is a placeholder that keeps work off a fenced GPU. It is nobody's usage.";
      }
      return anyStarted
          ? "Job %s has no GPU on record. If it has one, ask again a minute after its end: until"
              + " then Slurm records GPUs only with "
              + TRACK
              + "."
          : "Job %s has not run, so it has held no GPU. Ask again when it has.";
    }

    void period(Period period) {
      try (JobSorter sorter = new JobSorter()) {
        sacct.period(period, row -> take(row, sorter));
        sorter.forEachJob(log, cells -> join(rows(cells)));
      }
      askAboutUnsure();
      if (!"root".equals(System.getProperty("user.name")) && (oneUser || Database.hidesJobs())) {
        log.note(
            "Others' jobs may be missing: under PrivateData=jobs, all but operators see only their"
                + " own and those of the accounts that they coordinate.");
      }
      if (anyStarted && !anyTracked && (anyFound || Database.ignoresGpus())) {
        String cause =
            "Slurm does not record which jobs have GPUs, so those without figures are missing. Set "
                + TRACK
                + ".";
        if (!anyFound) {
          throw new Failure("No job of this period has figures. " + cause);
        }
        log.note(cause);
      }
    }

    private void take(SacctRow row, JobSorter sorter) {
      oneUser &= !anyRow || row.text(Field.UID).equals(lastUser);
      lastUser = row.text(Field.UID);
      anyRow = true;
      anyStarted |= row.hasStarted();
      anyTracked |= row.gpus() > 0 || row.hasPartOfGpu();
      if (row.isPlaceholder()) {
        anyPlaceholder = true;
      } else {
        sorter.add(row.cells());
      }
    }

    private static List<SacctRow> rows(List<List<String>> cells) {
      return cells.stream().map(SacctRow::new).toList();
    }

    private void join(List<SacctRow> rows) {
      List<GpuJob> jobs = JobRows.jobs(rows, now);
      boolean lacksFigures =
          jobs.stream()
              .flatMap(job -> job.allocations().stream())
              .anyMatch(its -> its.figures() == null && !its.span().running());
      boolean hasGpus = jobs.stream().anyMatch(job -> !job.allocations().isEmpty());
      if (lacksFigures
          || (hasGpus && !sacct.countsRestarts())
          || rows.stream().anyMatch(row -> row.mayGoOn() || row.number(Field.Restarts) > 0)) {
        unsure.put(rows.get(0).text(Field.JobIDRaw), rows);
        if (unsure.size() == IDS_AT_ONCE) {
          askAboutUnsure();
        }
      } else {
        jobs.forEach(this::handOver);
      }
    }

    private void askAboutUnsure() {
      // An array's own number would select all of its tasks.
      List<String> ids =
          unsure.values().stream()
              .flatMap(List::stream)
              .map(row -> row.text(Field.JobID))
              .filter(ID.asMatchPredicate())
              .distinct()
              .toList();
      Map<String, List<SacctRow>> whole = new HashMap<>();
      if (!ids.isEmpty()) {
        sacct.jobs(
            ids,
            row -> {
              String id = row.text(Field.JobIDRaw);
              if (unsure.containsKey(id) && !row.isPlaceholder()) {
                whole.computeIfAbsent(id, first -> new ArrayList<>()).add(row);
              }
            });
      }
      unsure.forEach(
          (id, rows) -> JobRows.jobs(whole.getOrDefault(id, rows), now).forEach(this::handOver));
      unsure.clear();
    }

    private void handOver(GpuJob job) {
      if (!job.allocations().isEmpty()) {
        anyFound = true;
        found.accept(job);
      }
    }
  }
}
