package gpukeeper.cli;

import gpukeeper.api.DaemonClient;
import gpukeeper.gpu.GpuRef;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobsState;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "jobs",
    description =
        "Show the usage, peak memory, energy and GPU faults of running and finished jobs.")
final class JobsCommand extends Subcommand {
  private static final int LATEST = 50;
  private static final double MEBIBYTE = 1 << 20;

  @Parameters(
      arity = "0..1",
      paramLabel = "JOB",
      description = "Show only the runs of this job id.")
  @Nullable String id;

  @Option(
      names = "--all",
      description = "Show every finished job on record, not only the latest " + LATEST + ".")
  boolean all;

  @Option(names = "--json", description = "Print JSON, as /api/v1/jobs gives it.")
  boolean json;

  @Override
  int run(Installation installation, PrintWriter out) {
    JobsState state =
        new JobFiles(installation.recordsFolder(installation.inDemo()))
            .read(all || id != null ? Integer.MAX_VALUE : LATEST, this::warn);
    if (id != null) {
      state = new JobsState(state.runsOf(id), List.of());
      if (state.jobs().isEmpty()) {
        throw new Failure(
            "No job '"
                + Text.oneLine(id, 100)
                + "' with a GPU is on record on this node. `gpukeeper jobs --all` lists them, and"
                + " `gpukeeper doctor` says why one is missing.");
      }
    }
    if (!state.running().isEmpty()
        && new DaemonClient(installation.runFolder).ifRunning().isEmpty()) {
      warn("No daemon is running, so the running jobs are as it last saw them.");
    }
    if (json) {
      out.println(Json.whole(state));
    } else {
      print(state, out);
    }
    return 0;
  }

  static void print(JobsState state, PrintWriter out) {
    Table table =
        new Table()
            .row(
                "JOB",
                "OWNER",
                "SLOT",
                "STATE",
                "TIME",
                "GPUS",
                "USAGE",
                "PEAK MiB",
                "ENERGY J",
                "MEAN W",
                "PEAK W",
                "NOTES");
    for (JobUsage job : state.jobs()) {
      Long memory = job.memoryPeakBytes();
      table.row(
          known(job.id()),
          known(job.owner()),
          known(job.slot()),
          job.end() == null ? "running" : "finished",
          Text.span(Duration.ofMillis((long) (job.seconds() * 1000))),
          job.gpus().size(),
          figure(job.usage(), "%.2f"),
          memory == null ? null : figure(memory.doubleValue() / MEBIBYTE, "%.0f"),
          figure(job.energyJoules(), "%.0f"),
          figure(job.powerMeanWatts(), "%.0f"),
          figure(job.powerPeakWatts(), "%.0f"),
          notes(job));
    }
    if (state.jobs().isEmpty()) {
      out.println("No job with a GPU is on record.");
    } else {
      table.print(out, "");
    }
    for (JobsState.Stray stray : state.strayProcesses()) {
      Table.printLine(
          out,
          "",
          "Process "
              + stray.pid()
              + (stray.name() == null ? "" : " (" + stray.name() + ")")
              + " is on "
              + GpuRef.shortId(stray.gpu())
              + ", and no job that holds this GPU owns it.");
    }
  }

  private static String notes(JobUsage job) {
    List<String> notes = new ArrayList<>();
    for (JobFault fault : job.faults()) {
      notes.add(
          "%s %s: %s at %s"
              .formatted(
                  GpuRef.shortId(fault.card()),
                  Text.word(fault.health()),
                  fault.code(),
                  HistoryView.time(fault.time())));
    }
    if (!job.idleGpus().isEmpty()) {
      notes.add(
          "idle: " + job.idleGpus().stream().map(GpuRef::shortId).collect(Collectors.joining(",")));
    }
    if (job.shared()) {
      notes.add("shared");
    }
    if (!job.complete()) {
      notes.add("seen in part: " + (int) (100 * job.coverage()) + " %");
    }
    return String.join("; ", notes);
  }

  private static @Nullable String known(String text) {
    return text.isEmpty() ? null : text;
  }

  private static @Nullable String figure(@Nullable Double value, String format) {
    return value == null ? null : String.format(Locale.ROOT, format, value);
  }
}
