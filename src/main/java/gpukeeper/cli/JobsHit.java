package gpukeeper.cli;

import gpukeeper.health.LedgerRecord;
import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobUsage;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The jobs that each fault in the ledger hit, by the jobs' own records. */
final class JobsHit {
  private static final int MOST_NAMED = 20;

  /** The names of the components are part of the API. */
  record Run(String scheduler, String id, String owner, Instant start, @Nullable Instant end) {}

  private final List<JobUsage> jobs;

  JobsHit(List<JobUsage> all) {
    jobs =
        all.stream()
            .filter(job -> !job.faults().isEmpty())
            .sorted(Comparator.comparing(JobUsage::start))
            .toList();
  }

  /** Oldest first. */
  List<Run> of(LedgerRecord entry) {
    return jobs.stream()
        .filter(job -> job.faults().stream().anyMatch(fault -> isSame(fault, entry)))
        .map(job -> new Run(job.scheduler(), job.id(), job.owner(), job.start(), job.end()))
        .toList();
  }

  private static boolean isSame(JobFault fault, LedgerRecord entry) {
    return entry.type() == LedgerRecord.Type.FAULT
        && fault.time().equals(entry.time())
        && fault.code().equals(entry.code())
        && (fault.card().equals(entry.card()) || entry.card().equals(LedgerRecord.NODE));
  }

  static String words(List<Run> runs) {
    String named =
        runs.stream()
            .limit(MOST_NAMED)
            .map(run -> run.id() + " (" + run.owner() + ")")
            .collect(Collectors.joining(", "));
    int more = runs.size() - MOST_NAMED;
    return (runs.size() == 1 ? "It hit job " : "It hit jobs ")
        + named
        + (more > 0 ? " and " + more + " more, which --json has" : "");
  }
}
