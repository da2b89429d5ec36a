package gpukeeper.cli;

import static gpukeeper.cli.UsageText.amount;
import static gpukeeper.cli.UsageText.percent;

import gpukeeper.usage.PeriodReport;
import gpukeeper.usage.Totals;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.io.PrintWriter;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A period's GPU hours, for a terminal or a spreadsheet. */
final class PeriodUsageView {
  private PeriodUsageView() {}

  static void print(PeriodReport report, PrintWriter out) {
    String period = UsageText.time(report.since()) + " to " + UsageText.time(report.until());
    Totals total = report.total();
    if (total.jobs() == 0) {
      out.println("No job on record held a GPU from " + period + ".");
    } else {
      out.println("GPU hours from " + period + "\n");
      Table groups =
          new Table()
              .row(
                  report.by(),
                  "JOBS",
                  "HELD",
                  "USED",
                  "WASTED",
                  "NO FIGURES",
                  "EFFICIENCY",
                  "kWh",
                  "JOBS WITHOUT FIGURES",
                  "WORST JOB");
      report.groups().forEach(group -> addRow(group, groups));
      addRow(total, groups);
      groups.print(out, "");
    }
    if (!report.worstJobs().isEmpty()) {
      Table worst = new Table().row("WORST JOBS", "OWNER", "HELD", "WASTED", "EFFICIENCY");
      for (PeriodReport.WorstJob job : report.worstJobs()) {
        worst.row(
            job.id(),
            job.owner(),
            amount(job.gpuHoursHeld()),
            amount(job.gpuHoursWasted()),
            percent(job.efficiency()));
      }
      out.println();
      worst.print(out, "");
    }
    UsageText.notes(report.notes(), out);
  }

  private static void addRow(Totals sums, Table table) {
    String name = sums.name();
    table.row(
        name == null ? "(total)" : name.isEmpty() ? "(none)" : name,
        sums.jobs(),
        amount(sums.gpuHoursHeld()),
        amount(sums.gpuHoursUsed()),
        amount(sums.gpuHoursWasted()),
        amount(sums.gpuHoursWithoutFigures()),
        percent(sums.efficiency()),
        amount(sums.energyKwh()),
        sums.jobsWithoutFigures() + " (" + percent(sums.shareWithoutFigures()) + ")",
        sums.worstJob());
  }

  /** It has no row of totals, which a spreadsheet would add to the others. */
  static void csv(PeriodReport report, PrintWriter out) {
    out.println(
        Text.word(report.by())
            + ",jobs,jobs_without_figures,share_without_figures,gpu_hours_held,gpu_hours_used,"
            + "gpu_hours_wasted,gpu_hours_without_figures,efficiency,energy_kwh,worst_job");
    for (Totals group : report.groups()) {
      out.println(
          String.join(
              ",",
              cell(group.name()),
              Long.toString(group.jobs()),
              Long.toString(group.jobsWithoutFigures()),
              number(group.shareWithoutFigures()),
              number(group.gpuHoursHeld()),
              number(group.gpuHoursUsed()),
              number(group.gpuHoursWasted()),
              number(group.gpuHoursWithoutFigures()),
              number(group.efficiency()),
              number(group.energyKwh()),
              cell(group.worstJob())));
    }
  }

  /**
   * A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Some
   * split at a semicolon or comma whatever the quotes, so a formula after one gets it too.
   */
  static String cell(@Nullable String name) {
    String text =
        Text.oneLine(name == null ? "" : name, 1000)
            .replaceAll("(^|[;,])(?=[\\h\"]*[-=+@＝＋－＠])", "$1'");
    return text.matches("[\\w.+@-]*") ? text : '"' + text.replace("\"", "\"\"") + '"';
  }

  private static String number(@Nullable Double value) {
    return value == null ? "" : String.format(Locale.ROOT, "%.6f", value);
  }
}
