package gpukeeper.selftest.report;

import gpukeeper.selftest.report.Section.State;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** Runs phases in turn, each within its time whatever it does, and keeps the report up to date. */
final class Phases {
  /** For a phase that has reached its deadline to say why. */
  private static final Duration GRACE = Duration.ofSeconds(3);

  interface Work {
    /** Returns the phase's line in the summary. */
    String run(Section section, Deadline deadline) throws IOException, InterruptedException;
  }

  private record Phase(Section section, Duration limit, Work work) {}

  private final List<Phase> phases = new ArrayList<>();
  private final String heading;
  private final Output output;
  private final Consumer<String> progress;
  private final long start = System.nanoTime();

  Phases(String heading, Output output, Consumer<String> progress) {
    this.heading = heading;
    this.output = output;
    this.progress = progress;
  }

  void add(String title, Duration limit, Work work) {
    phases.add(new Phase(new Section(title), limit, work));
  }

  void run(Deadline end) throws InterruptedException {
    for (Phase phase : phases) {
      Section section = phase.section();
      save();
      tell(section.title + " ...");
      if (end.passed()) {
        section.end(State.FAILED, "The phases before it left no time.");
      } else {
        run(phase, Deadline.after(end.atMost(phase.limit())));
      }
      tell("  " + section.state().word() + ": " + section.headline());
    }
  }

  private void run(Phase phase, Deadline deadline) throws InterruptedException {
    Section section = phase.section();
    FutureTask<String> task = new FutureTask<>(() -> phase.work().run(section, deadline));
    Threads.start(section.title, task);
    try {
      section.end(
          State.DONE, task.get(deadline.left().plus(GRACE).toNanos(), TimeUnit.NANOSECONDS));
    } catch (TimeoutException e) {
      task.cancel(true);
      section.end(State.FAILED, "It did not end in time.");
    } catch (ExecutionException e) {
      if (e.getCause() instanceof NotDone notDone) {
        section.end(notDone.failure ? State.FAILED : State.SKIPPED, notDone.why());
      } else {
        StringWriter trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        output.append(Output.LOG, trace.toString());
        section.end(State.FAILED, e.getMessage() + ". See " + Output.LOG + ".");
      }
    }
  }

  void tell(String news) {
    progress.accept("[" + elapsed() + "] " + news);
  }

  private String elapsed() {
    Duration time = Duration.ofNanos(System.nanoTime() - start);
    return String.format(Locale.ROOT, "%d:%02d", time.toMinutes(), time.toSecondsPart());
  }

  /** Whether nothing failed, and nothing wants a look. */
  boolean allWell() {
    return phases.stream()
        .map(phase -> phase.section().state())
        .allMatch(state -> state == State.DONE || state == State.SKIPPED);
  }

  /** Writes what is known, and returns the report. */
  synchronized String save() {
    StringBuilder report = new StringBuilder(heading + "\nIt took " + elapsed() + ".\n\n");
    StringBuilder details = new StringBuilder(heading + "\n");
    for (Phase phase : phases) {
      Section section = phase.section();
      report.append(
          String.format(
              "%-8s %s: %s\n", section.state().word(), section.title, section.headline()));
    }
    for (Phase phase : phases) {
      report.append(phase.section().brief());
      details.append(phase.section().details());
    }
    output.write(Output.REPORT, report.toString());
    output.write(Output.DETAILS, details.toString());
    return report.toString();
  }
}
