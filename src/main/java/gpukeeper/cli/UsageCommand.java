package gpukeeper.cli;

import gpukeeper.config.ConfigException;
import gpukeeper.installation.Installation;
import gpukeeper.usage.JobHistory;
import gpukeeper.usage.JobReport;
import gpukeeper.usage.Period;
import gpukeeper.usage.PeriodReport;
import gpukeeper.usage.PeriodReport.Grouping;
import gpukeeper.usage.QueryLog;
import gpukeeper.usage.TypedTime;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import gpukeeper.util.Text;
import java.io.PrintWriter;
import java.time.ZonedDateTime;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "usage",
    description =
        "On a login node or access point, show how well a job used its GPUs, or the GPU hours"
            + " held, used and wasted in a period.")
final class UsageCommand extends Subcommand {
  @Parameters(arity = "0..1", paramLabel = "JOB", description = "A job, array or cluster.")
  @Nullable String id;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      description = "The period's start, such as 2026-03-01, '2026-03-01 14:30', 7d or today.")
  @Nullable String since;

  @Option(
      names = "--until",
      paramLabel = "TIME",
      description = "Its end, which is not part of it. Default: now.")
  @Nullable String until;

  @Option(
      names = "--by",
      paramLabel = "owner|account|partition|node",
      description = "What to add up by. Default: owner.")
  @Nullable Grouping by;

  @Option(names = "--csv", description = "Print the period's groups as CSV.")
  boolean csv;

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  @Mixin SchedulerHere scheduler = new SchedulerHere();

  /** It reads no setting, so a node's configuration that is closed or wrong does not stop it. */
  @Override
  public Integer call() {
    return report(Main.OUT);
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    return report(out);
  }

  private int report(PrintWriter out) {
    if (csv && json) {
      throw new ConfigException("Choose one of --csv and --json.");
    }
    QueryLog log = new QueryLog();
    if (id != null && since == null && until == null && by == null && !csv) {
      job(id.strip(), log, out);
    } else if (id == null && since != null) {
      period(period(since), by == null ? Grouping.OWNER : by, log, out);
    } else {
      throw new ConfigException(
          "Name either a job (`gpukeeper usage 812`) or a period (`gpukeeper usage --since 7d`)."
              + " --until, --by and --csv go with --since.");
    }
    if (csv || (json && log.hasFailure())) {
      log.notes().forEach(this::warn);
    }
    if (out.checkError()) {
      throw new Failure("The report was cut short: its pipe was closed, or its disk is full.");
    }
    return log.hasFailure() ? Failure.GENERAL : 0;
  }

  private void job(String job, QueryLog log, PrintWriter out) {
    Map.Entry<String, JobHistory> history = history();
    JobReport.Builder sums = new JobReport.Builder(log);
    Progress.during(log::progress, () -> history.getValue().job(job, log, sums));
    JobReport report = sums.build(history.getKey(), job);
    if (json) {
      out.println(Json.whole(report));
    } else {
      JobUsageView.print(report, out);
    }
  }

  private void period(Period period, Grouping grouping, QueryLog log, PrintWriter out) {
    Map.Entry<String, JobHistory> history = history();
    PeriodReport.Builder sums = new PeriodReport.Builder(period, grouping, log);
    Progress.during(log::progress, () -> history.getValue().period(period, log, sums));
    PeriodReport report = sums.build(history.getKey());
    if (json) {
      out.println(Json.whole(report));
    } else if (csv) {
      PeriodUsageView.csv(report, out);
    } else {
      PeriodUsageView.print(report, out);
    }
  }

  private Period period(String start) {
    ZonedDateTime now = ZonedDateTime.now(UsageText.zone());
    long from = time("--since", start, now);
    // The present second is part of it.
    long present = now.toEpochSecond() + 1;
    long to = until == null ? present : Math.min(present, time("--until", until, now));
    if (from >= to) {
      throw new ConfigException(
          from >= present
              ? "--since is in the future. Give an earlier time."
              : "--until must be later than --since. A date is the start of that day, so for one"
                  + " day give the next as --until.");
    }
    return new Period(from, to);
  }

  private static long time(String flag, String text, ZonedDateTime now) {
    try {
      return TypedTime.parse(text, now).getEpochSecond();
    } catch (IllegalArgumentException e) {
      throw new ConfigException(
          "Bad value '%s' for %s. %s".formatted(Text.oneLine(text, 100), flag, e.getMessage()));
    }
  }

  private Map.Entry<String, JobHistory> history() {
    return scheduler.find(" On a GPU node, `gpukeeper jobs` has that node's jobs.");
  }
}
