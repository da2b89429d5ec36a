package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.scheduler.htcondor.GpuIds;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** One of the startd's cron jobs, as a configuration describes it. It need not be in the list. */
record CronJob(String name, Ad knobs) {
  static final String LIST = "STARTD_CRON_JOBLIST";
  static final String SNAPSHOT = "GPUKEEPER";
  static final String TOTALS = "GPUKEEPER_GPUS";
  static final String WATCHER = "GPUKEEPER_JOBS";
  static final String STOCK = "GPUs_MONITOR";

  static List<CronJob> ours(Ad knobs) {
    return Stream.of(SNAPSHOT, TOTALS, WATCHER).map(name -> new CronJob(name, knobs)).toList();
  }

  /** Whether the output of {@code setup htcondor} is in this configuration. */
  static boolean isSetUp(Ad knobs) {
    return ours(knobs).stream().anyMatch(job -> !job.program().isEmpty());
  }

  /** The listed jobs, other than ours, that are there to report the GPUs' usage. */
  static List<CronJob> monitors(Ad knobs) {
    return GpuIds.split(knobs.raw(LIST)).stream()
        .map(name -> new CronJob(name, knobs))
        .filter(job -> !job.name.equalsIgnoreCase(TOTALS))
        .filter(
            job ->
                job.name.equalsIgnoreCase(STOCK)
                    || job.isStockProgram()
                    || job.metrics().contains("sum:gpus"))
        .toList();
  }

  boolean listed() {
    return GpuIds.split(knobs.raw(LIST)).stream().anyMatch(name::equalsIgnoreCase);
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

  boolean staysRunning() {
    return value("MODE").equalsIgnoreCase("WaitForExit");
  }

  /** In lower case. */
  List<String> metrics() {
    return GpuIds.split(value("METRICS").toLowerCase(Locale.ROOT));
  }

  /** HTCondor has two syntaxes. In the one in double quotes, a quote is written twice. */
  List<String> arguments() {
    String text = value("ARGS");
    boolean quoting = text.length() > 1 && text.startsWith("\"") && text.endsWith("\"");
    if (quoting) {
      text = text.substring(1, text.length() - 1).replace("\"\"", "\"");
    }
    List<String> words = new ArrayList<>();
    StringBuilder word = new StringBuilder();
    boolean begun = false;
    boolean quoted = false;
    int at = 0;
    while (at < text.length()) {
      char next = text.charAt(at++);
      if (!quoted && (next == ' ' || next == '\t')) {
        if (begun) {
          words.add(word.toString());
        }
        word.setLength(0);
        begun = false;
        continue;
      }
      begun = true;
      if (!quoting || next != '\'') {
        word.append(next);
      } else if (quoted && text.startsWith("'", at)) {
        word.append(text.charAt(at++));
      } else {
        quoted = !quoted;
      }
    }
    if (begun) {
      words.add(word.toString());
    }
    return words;
  }
}
