package gpukeeper.cli;

import static gpukeeper.cli.UsageText.amount;
import static gpukeeper.cli.UsageText.percent;

import gpukeeper.usage.JobReport;
import gpukeeper.usage.JobReport.Run;
import gpukeeper.usage.Totals;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One job's efficiency, for its user. */
final class JobUsageView {
  private static final int BAR = 20;
  private static final int MOST_RUNS = 64;

  private JobUsageView() {}

  static void print(JobReport job, PrintWriter out) {
    Totals total = job.total();
    Table.printLine(
        out,
        "",
        "Job %s of %s%s%s"
            .formatted(
                job.id(),
                job.owner(),
                total.jobs() > 1 ? ", " + total.jobs() + " jobs together" : "",
                job.running() ? ", still running" : ""));
    out.println();
    Table bars = new Table().row("JOB", "ATTEMPT", "NODE", "TIME", "GPU", "BUSY");
    job.runs().stream().limit(MOST_RUNS).forEach(run -> addBars(run, bars));
    bars.print(out, "");
    long more = job.runsLeftOut() + Math.max(0, job.runs().size() - MOST_RUNS);
    if (more > 0) {
      out.println("and " + more + " more, which are in the sums");
    }
    out.println();
    new Table()
        .row("Efficiency", efficiency(job))
        .row("GPU hours", hours(total))
        .row("Peak memory", memory(job))
        .row("Energy", total.energyKwh() == null ? null : amount(total.energyKwh()) + " kWh")
        .row("Idle GPUs", idle(job))
        .row("Faults", faults(job))
        .row("Advice", job.advice())
        .print(out, "");
    UsageText.notes(job.notes(), out);
  }

  private static void addBars(Run run, Table bars) {
    Object attempt = run.attempt() == null ? "earlier" : run.attempt();
    String node = run.node().isEmpty() ? null : run.node();
    String time = Text.span(Duration.ofMillis(Math.round(run.seconds() * 1000)));
    String seen = run.coverage() < 1 ? "  seen for " + (int) (100 * run.coverage()) + " %" : "";
    for (int gpu = 0; gpu < run.eachGpu().size(); gpu++) {
      Double usage = run.eachGpu().get(gpu);
      String idle = usage != null && usage <= JobReport.IDLE ? "  idle" : "";
      String shared = run.gpusHeld() < run.gpus() ? "  shared" : "";
      bars.row(run.job(), attempt, node, time, gpu, bar(usage, idle + shared + seen));
    }
    if (run.eachGpu().isEmpty()) {
      Double mean = run.usage() == null ? null : Double.valueOf(run.usage() / run.gpus());
      String gpus = run.gpus() > 1 ? "all " + Math.round(run.gpus()) : run.gpus() > 0 ? "0" : null;
      bars.row(run.job(), attempt, node, time, gpus, bar(mean, seen));
    }
  }

  private static String bar(@Nullable Double share, String remarks) {
    if (share == null) {
      return "no figures";
    }
    int filled = (int) Math.min(BAR, Math.round(BAR * share));
    return "[%s%s] %5s%s"
        .formatted("#".repeat(filled), ".".repeat(BAR - filled), percent(share), remarks);
  }

  private static @Nullable String efficiency(JobReport job) {
    Double efficiency = job.total().efficiency();
    return efficiency == null
        ? null
        : percent(efficiency) + (job.complete() ? "" : " of the time that has figures");
  }

  private static String hours(Totals total) {
    List<String> parts = new ArrayList<>(List.of(amount(total.gpuHoursHeld()) + " held"));
    if (total.gpuHoursUsed() != null) {
      parts.add(amount(total.gpuHoursUsed()) + " used");
      parts.add(amount(total.gpuHoursWasted()) + " wasted");
    }
    if (total.gpuHoursWithoutFigures() > 0) {
      parts.add(amount(total.gpuHoursWithoutFigures()) + " without figures");
    }
    return String.join(", ", parts);
  }

  private static @Nullable String memory(JobReport job) {
    Long peak = job.memoryPeakBytes();
    Long card = job.memoryTotalBytes();
    if (peak == null) {
      return null;
    }
    return card == null || card == 0
        ? (peak >> 20) + " MiB"
        : bar(peak / (double) card, "  %d of %d MiB".formatted(peak >> 20, card >> 20));
  }

  private static @Nullable String idle(JobReport job) {
    if (job.idleGpus() > 0) {
      return Long.toString(job.idleGpus());
    }
    return job.runs().stream().allMatch(run -> run.eachGpu().isEmpty()) ? null : "none seen";
  }

  private static String faults(JobReport job) {
    List<String> faults = new ArrayList<>();
    for (Run run : job.runs()) {
      if (run.faults() > 0) {
        String which = run.failed().isEmpty() ? "" : " (" + String.join(", ", run.failed()) + ")";
        faults.add(run.faults() + " failed on " + run.node() + which);
      }
    }
    return faults.isEmpty() ? "none seen" : String.join("; ", faults);
  }
}
