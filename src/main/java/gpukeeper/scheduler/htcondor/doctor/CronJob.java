package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.scheduler.htcondor.ClassAd;
import java.io.File;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One of the startd's cron jobs, as a configuration describes it. It need not be in the list. */
record CronJob(String name, ClassAd knobs) {
  static final String LIST = "STARTD_CRON_JOBLIST";
  static final String SNAPSHOT = "GPUKEEPER";
  static final String TOTALS = "GPUKEEPER_GPUS";
  static final String WATCHER = "GPUKEEPER_JOBS";
  static final String STOCK = "GPUs_MONITOR";

  private static final Pattern QUOTED = Pattern.compile("'((?:[^']++|'')*+)'?");
  private static final Pattern WORD = Pattern.compile("(?:" + QUOTED + "|[^ \\t'])++");

  static List<CronJob> ours(ClassAd knobs) {
    return Stream.of(SNAPSHOT, TOTALS, WATCHER).map(name -> new CronJob(name, knobs)).toList();
  }

  /** Whether the output of {@code setup htcondor} is in this configuration. */
  static boolean isSetUp(ClassAd knobs) {
    return ours(knobs).stream().anyMatch(job -> !job.program().isEmpty());
  }

  /** The listed jobs, other than ours, that are there to report the GPUs' usage. */
  static List<CronJob> monitors(ClassAd knobs) {
    return ClassAd.items(knobs.raw(LIST)).stream()
        .map(name -> new CronJob(name, knobs))
        .filter(job -> !job.name.equalsIgnoreCase(TOTALS))
        .filter(
            job ->
                job.name.equalsIgnoreCase(STOCK)
                    || job.isStockProgram()
                    || job.hasMetrics("SUM:GPUs"))
        .toList();
  }

  boolean listed() {
    return ClassAd.items(knobs.raw(LIST)).stream().anyMatch(name::equalsIgnoreCase);
  }

  String knob(String part) {
    return "STARTD_CRON_" + name + "_" + part;
  }

  String value(String part) {
    return knobs.raw(knob(part));
  }

  String program() {
    return value("EXECUTABLE");
  }

  boolean isStockProgram() {
    return program().endsWith("/condor_gpu_utilization");
  }

  /** Whether its {@code METRICS} name all of these. */
  boolean hasMetrics(String wanted) {
    return ClassAd.items(value("METRICS").toLowerCase(Locale.ROOT))
        .containsAll(ClassAd.items(wanted.toLowerCase(Locale.ROOT)));
  }

  /** HTCondor has two syntaxes. In the one in double quotes, a quote is written twice. */
  List<String> arguments() {
    String text = value("ARGS");
    if (text.length() < 2 || !text.startsWith("\"") || !text.endsWith("\"")) {
      return Stream.of(text.split("[ \\t]+", -1)).filter(word -> !word.isEmpty()).toList();
    }
    return WORD.matcher(text.substring(1, text.length() - 1).replace("\"\"", "\""))
        .results()
        .map(word -> QUOTED.matcher(word.group()).replaceAll(CronJob::unquoted))
        .toList();
  }

  private static String unquoted(MatchResult part) {
    return Matcher.quoteReplacement(part.group(1).replace("''", "'"));
  }

  /** The one that a job of ours reads. */
  Optional<String> runFolder() {
    return arguments().stream()
        .findFirst()
        .map(path -> name.equals(SNAPSHOT) ? new File(path).getParent() : path);
  }
}
