package gpukeeper.jobs;

import static java.util.stream.Collectors.toSet;

import java.time.Instant;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which jobs a reader wants. Parsing a year of records takes many seconds, so they are first sifted
 * by their marks: the start of a job's id, and the time of each of its faults. Archives store the
 * marks, which makes them part of that format.
 */
public final class JobQuery {
  public static final JobQuery ALL = new JobQuery(null, job -> true);

  private static final List<String> MARKED_FIELDS = List.of("\"id\"", "\"time\"");

  /** A time up to its seconds. */
  private static final int LONGEST_MARK = 19;

  private final @Nullable Set<String> marks;
  private final Predicate<JobUsage> test;

  private JobQuery(@Nullable Set<String> marks, Predicate<JobUsage> test) {
    this.marks = marks;
    this.test = test;
  }

  /** A bare number is HTCondor's whole cluster, or Slurm's whole array or heterogeneous job. */
  public static JobQuery runsOf(String id) {
    return new JobQuery(
        Set.of(markAt(id, 0)),
        job ->
            job.id().equals(id)
                || Stream.of(".", "_", "+").anyMatch(it -> job.id().startsWith(id + it)));
  }

  /** The jobs that had a fault of one of these times. */
  public static JobQuery hitAt(Set<Instant> times) {
    return new JobQuery(
        times.stream().map(time -> markAt(time.toString(), 0)).collect(toSet()),
        job -> job.faults().stream().anyMatch(fault -> times.contains(fault.time())));
  }

  static JobQuery among(Set<RunId> runs, Collection<String> ids) {
    return new JobQuery(
        ids.stream().map(id -> markAt(id, 0)).collect(toSet()),
        job -> runs.contains(RunId.of(job)));
  }

  boolean wants(JobUsage job) {
    return test.test(job);
  }

  boolean mayWant(String line) {
    return marks == null || marksIn(line).stream().anyMatch(marks::contains);
  }

  boolean mayWant(GzipBlock block) {
    String found = block.marks();
    if (marks == null || found == null) {
      return true;
    }
    for (int start = 0, end; (end = found.indexOf(' ', start)) >= 0; start = end + 1) {
      if (marks.contains(found.substring(start, end))) {
        return true;
      }
    }
    return false;
  }

  /** Without parsing, so that damaged lines and those of a newer version have theirs too. */
  static Set<String> marksIn(String lines) {
    Set<String> found = new HashSet<>();
    for (String field : MARKED_FIELDS) {
      for (int at = lines.indexOf(field); at >= 0; at = lines.indexOf(field, at + 1)) {
        found.add(markAt(lines, lines.indexOf('"', at + field.length()) + 1));
      }
    }
    return found;
  }

  private static String markAt(String text, int start) {
    int end = start;
    while (end < Math.min(text.length(), start + LONGEST_MARK) && isOfMark(text.charAt(end))) {
      end++;
    }
    return text.substring(start, end);
  }

  private static boolean isOfMark(char c) {
    return c < 128 && (Character.isLetterOrDigit(c) || c == '-' || c == ':');
  }
}
