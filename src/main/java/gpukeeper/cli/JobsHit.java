package gpukeeper.cli;

import gpukeeper.health.LedgerRecord;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobQuery;
import gpukeeper.jobs.JobUsage;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The jobs that each fault in the ledger hit, by the jobs' own records. */
final class JobsHit {
  private static final int MOST_NAMED = 20;

  /** The names of the components are part of the API. */
  record Run(String scheduler, String id, String owner, Instant start, @Nullable Instant end) {}

  private record Fault(String card, String code, Instant time) {}

  private final Map<Fault, List<Run>> hit = new HashMap<>();

  /** It knows of no job until it has {@link #read} them. */
  JobsHit(List<LedgerRecord> entries) {
    entries.stream()
        .filter(entry -> entry.type() == LedgerRecord.Type.FAULT)
        .forEach(entry -> hit.put(faultOf(entry), new ArrayList<>()));
  }

  void read(JobFiles files, Consumer<String> warn) {
    if (!hit.isEmpty()) {
      Set<Instant> times = hit.keySet().stream().map(Fault::time).collect(Collectors.toSet());
      files.visit(JobQuery.hitAt(times), warn, this::add);
      hit.values().forEach(runs -> runs.sort(Comparator.comparing(Run::start)));
    }
  }

  private boolean add(JobUsage job) {
    // A fault that stands for months hits a great many jobs, of few owners.
    Run run =
        new Run(job.scheduler().intern(), job.id(), job.owner().intern(), job.start(), job.end());
    job.faults().stream()
        .flatMap(
            fault ->
                Stream.of(fault.card(), LedgerRecord.NODE)
                    .map(card -> new Fault(card, fault.code(), fault.time())))
        .distinct()
        .flatMap(fault -> Stream.ofNullable(hit.get(fault)))
        .forEach(runs -> runs.add(run));
    return true;
  }

  /** Oldest first. */
  List<Run> of(LedgerRecord entry) {
    return entry.type() == LedgerRecord.Type.FAULT
        ? hit.getOrDefault(faultOf(entry), List.of())
        : List.of();
  }

  private static Fault faultOf(LedgerRecord entry) {
    return new Fault(entry.card(), String.valueOf(entry.code()), entry.time());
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
