package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.jobs.Job;
import gpukeeper.scheduler.slurm.jobs.JobProcesses.Step;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Sees a job end without its epilog, which may come late or never. A batch or extern step lasts as
 * long as its job does here. Between other steps an allocation goes on, so they tell nothing.
 */
final class StepWatch {
  private static final Set<String> LASTING = Set.of("batch", "extern");

  /** An end between two looks that lie no further apart was seen. */
  private static final long LONGEST_PAUSE = Duration.ofSeconds(3).toNanos();

  /** A job's last step, when it was last there, and when it was first missed. */
  private record Seen(Step step, long at, long missedAt) {
    static Seen running(Step step, long now) {
      return new Seen(step, now, Job.RUNNING);
    }

    Seen missed(long now) {
      return new Seen(step, at, now);
    }

    boolean isOver() {
      return missedAt != Job.RUNNING;
    }
  }

  private final JobProcesses processes;
  private final Map<String, Seen> seen = new HashMap<>();

  StepWatch(JobProcesses processes) {
    this.processes = processes;
  }

  /** Takes the records that are not answered yet. */
  void look(Collection<JobRecord> records, long now) {
    seen.keySet().retainAll(records.stream().map(JobRecord::key).toList());
    List<JobRecord> missed = records.stream().filter(record -> isMissed(record, now)).toList();
    List<Step> steps = missed.isEmpty() ? List.of() : processes.steps();
    for (JobRecord record : missed) {
      Seen before = seen.get(record.key());
      steps.stream()
          .filter(step -> List.of(record.number(), record.value("sluid")).contains(step.job()))
          // Other steps may outlive the lasting one by KillWait.
          .filter(step -> before != null || LASTING.contains(step.name()))
          .findFirst()
          .ifPresentOrElse(
              step -> seen.put(record.key(), Seen.running(step, now)),
              () -> seen.computeIfPresent(record.key(), (key, last) -> last.missed(now)));
    }
  }

  private boolean isMissed(JobRecord record, long now) {
    Seen last = seen.get(record.key());
    if (last == null) {
      return record.end() == null;
    }
    if (last.isOver()) {
      return false;
    }
    if (processes.isRunning(last.step())) {
      seen.put(record.key(), Seen.running(last.step(), now));
      return false;
    }
    return true;
  }

  /** What the hooks recorded, unless the job's steps were gone before that. */
  Span correct(JobRecord record, Span recorded) {
    Seen last = seen.get(record.key());
    if (last == null || !last.isOver()) {
      return recorded;
    }
    if (recorded.end() == recorded.goneBy() && recorded.end() <= last.missedAt()) {
      return recorded;
    }
    return last.missedAt() - last.at() <= LONGEST_PAUSE
        ? recorded.endedAt(last.missedAt())
        : recorded.endedBetween(last.at(), last.missedAt());
  }
}
