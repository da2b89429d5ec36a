package gpukeeper.usage;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One job, array or cluster, summed over nodes and attempts. The names of the components are those
 * of the JSON.
 *
 * @param complete whether it has ended, and all its time has figures
 * @param memoryTotalBytes the size of the card on which the memory peak was
 * @param idleGpus how many are known to have done nothing, counted in each attempt
 * @param faults how many of its GPUs failed
 * @param runsLeftOut those beyond the most wasteful thousand, which are in the sums only
 */
public record JobReport(
    String scheduler,
    String id,
    String owner,
    boolean running,
    boolean complete,
    Totals total,
    @Nullable Long memoryPeakBytes,
    @Nullable Long memoryTotalBytes,
    long idleGpus,
    long faults,
    String advice,
    List<Run> runs,
    long runsLeftOut,
    List<String> notes) {

  /** A GPU that was this busy or less is idle. */
  public static final double IDLE = 0.01;

  /**
   * One attempt on one node.
   *
   * @param attempt null for earlier attempts that are not on record
   * @param end null while it runs
   * @param eachGpu the usage of each, or empty
   */
  public record Run(
      String job,
      @Nullable Integer attempt,
      String node,
      Instant start,
      @Nullable Instant end,
      double seconds,
      double gpus,
      double gpusHeld,
      double coverage,
      @Nullable Double usage,
      List<@Nullable Double> eachGpu,
      @Nullable Long memoryPeakBytes,
      @Nullable Long memoryTotalBytes,
      @Nullable Double energyJoules,
      int faults,
      List<String> failed) {

    static Run of(GpuJob job, Allocation allocation) {
      Allocation.Span span = allocation.span();
      Figures figures = allocation.figures();
      Double usage = allocation.usage();
      List<@Nullable Double> each = new ArrayList<>();
      if (figures != null && !figures.each().isEmpty()) {
        each.addAll(figures.each());
      } else if (usage != null && allocation.gpus() == 1) {
        each.add(usage);
      }
      return new Run(
          job.id(),
          allocation.attempt() == 0 ? null : Integer.valueOf(allocation.attempt()),
          allocation.node(),
          Instant.ofEpochSecond(span.start()),
          span.running() ? null : Instant.ofEpochSecond(span.end()),
          allocation.seconds(),
          allocation.gpus(),
          allocation.held(),
          allocation.seconds() > 0
              ? allocation.measuredSeconds() / allocation.seconds()
              : usage == null ? 0 : 1,
          usage,
          each,
          figures == null ? null : bytes(figures.memoryMib()),
          figures == null ? null : bytes(figures.cardMib()),
          figures == null ? null : figures.joules(),
          allocation.faults(),
          allocation.failed());
    }

    private static @Nullable Long bytes(@Nullable Double mib) {
      return mib == null ? null : Long.valueOf(Math.round(mib * (1 << 20)));
    }

    private long idleGpus() {
      if (eachGpu.isEmpty()) {
        return usage != null && usage <= IDLE ? Math.round(gpus) : 0;
      }
      return eachGpu.stream().filter(each -> each != null && each <= IDLE).count();
    }

    private double wasted() {
      return usage == null ? 0 : (gpusHeld - usage) * seconds * coverage;
    }
  }

  /** Takes jobs one by one, in fixed memory. */
  public static final class Builder implements Consumer<GpuJob> {
    private final QueryLog log;
    private final Sum total = new Sum();
    private final Leaders<Run> runs =
        new Leaders<>(1000, Comparator.comparingInt(Run::faults).thenComparingDouble(Run::wasted));
    private String owner = "";
    private boolean running;
    private boolean complete = true;
    private long count;
    private long idleGpus;
    private long faults;
    private @Nullable Long memoryPeak;
    private @Nullable Long memoryTotal;

    public Builder(QueryLog log) {
      this.log = log;
    }

    @Override
    public void accept(GpuJob job) {
      Sum whole = new Sum();
      for (Allocation allocation : job.allocations()) {
        whole.add(allocation, 1);
        Gaps.explain(allocation, log);
        add(Run.of(job, allocation));
      }
      total.addJob(job.id(), whole);
      owner = job.owner();
    }

    private void add(Run run) {
      runs.offer(run);
      count++;
      running |= run.end() == null;
      complete &= run.end() != null && run.coverage() == 1;
      idleGpus += run.idleGpus();
      faults += run.faults();
      Long peak = run.memoryPeakBytes();
      if (peak != null && (memoryPeak == null || peak > memoryPeak)) {
        memoryPeak = peak;
        memoryTotal = run.memoryTotalBytes();
      }
    }

    public JobReport build(String scheduler, String id) {
      Totals totals = total.totals(null);
      List<Run> kept =
          runs.greatestFirst().stream()
              .sorted(
                  Comparator.comparingInt((Run run) -> run.job().length())
                      .thenComparing(Run::job)
                      .thenComparing(Run::start)
                      .thenComparing(Run::node))
              .toList();
      return new JobReport(
          scheduler,
          id,
          owner,
          running,
          complete && !log.hasFailure(),
          totals,
          memoryPeak,
          memoryTotal,
          idleGpus,
          faults,
          Advice.of(totals, running, faults, idleGpus, memoryPeak, memoryTotal),
          kept,
          count - kept.size(),
          log.notes());
    }
  }
}
