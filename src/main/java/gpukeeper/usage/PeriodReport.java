package gpukeeper.usage;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What was held, used and wasted in a period. The names of the components are those of the JSON.
 *
 * @param groups those that held most come first
 * @param worstJobs those that wasted most in the period
 */
public record PeriodReport(
    String scheduler,
    Instant since,
    Instant until,
    Grouping by,
    Totals total,
    List<Totals> groups,
    List<WorstJob> worstJobs,
    List<String> notes) {

  /** What jobs are added up by. */
  public enum Grouping {
    OWNER,
    ACCOUNT,
    PARTITION,
    NODE
  }

  /** A job's part in the period. */
  public record WorstJob(
      String id,
      String owner,
      double gpuHoursHeld,
      double gpuHoursWasted,
      @Nullable Double efficiency) {}

  /** Takes jobs one by one, in fixed memory. */
  public static final class Builder implements Consumer<GpuJob> {
    /** Users choose the names of their accounting groups. */
    static final int MOST_GROUPS = 20_000;

    private static final int LONGEST_NAME = 200;
    private static final String OTHERS = "(others)";

    private final Period period;
    private final Grouping by;
    private final QueryLog log;
    private final Sum total = new Sum();
    private final Map<String, Sum> groups = new HashMap<>();
    private final Leaders<WorstJob> worst =
        new Leaders<>(
            10, Comparator.comparingDouble(WorstJob::gpuHoursWasted).thenComparing(WorstJob::id));

    public Builder(Period period, Grouping by, QueryLog log) {
      this.period = period;
      this.by = by;
      this.log = log;
    }

    @Override
    public void accept(GpuJob job) {
      Sum whole = new Sum();
      Map<String, Sum> parts = new HashMap<>();
      for (Allocation allocation : job.allocations()) {
        double share = period.shareOf(allocation.span());
        if (share > 0) {
          whole.add(allocation, share);
          parts.computeIfAbsent(group(job, allocation), name -> new Sum()).add(allocation, share);
          Gaps.explain(allocation, log);
          if (allocation.faults() > 0 && allocation.usage() != null) {
            log.note("A GPU failed under some jobs. Its unused time counts as without figures.");
          }
        }
      }
      if (parts.isEmpty()) {
        return;
      }
      total.addJob(job.id(), whole);
      parts.forEach(
          (name, part) -> groups.computeIfAbsent(name, first -> new Sum()).addJob(job.id(), part));
      if (whole.wastedHours() > 0) {
        Totals its = whole.totals(null);
        worst.offer(
            new WorstJob(
                job.id(), job.owner(), its.gpuHoursHeld(), whole.wastedHours(), its.efficiency()));
      }
    }

    private String group(GpuJob job, Allocation allocation) {
      String whole =
          switch (by) {
            case OWNER -> job.owner();
            case ACCOUNT -> allocation.account();
            case PARTITION -> allocation.partition();
            case NODE -> allocation.node();
          };
      String name = whole.substring(0, Math.min(whole.length(), LONGEST_NAME));
      if (groups.size() < MOST_GROUPS || groups.containsKey(name)) {
        return name;
      }
      log.note("Beyond " + MOST_GROUPS + " names, the rest are added up as " + OTHERS + ".");
      return OTHERS;
    }

    public PeriodReport build(String scheduler) {
      return new PeriodReport(
          scheduler,
          Instant.ofEpochSecond(period.since()),
          Instant.ofEpochSecond(period.until()),
          by,
          total.totals(null),
          groups.entrySet().stream()
              .sorted(Map.Entry.comparingByKey())
              .map(group -> group.getValue().totals(group.getKey()))
              .sorted(Comparator.comparingDouble(Totals::gpuHoursHeld).reversed())
              .toList(),
          worst.greatestFirst(),
          log.notes());
    }
  }
}
