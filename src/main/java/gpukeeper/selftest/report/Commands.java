package gpukeeper.selftest.report;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.health.Health;
import gpukeeper.source.replay.Capture;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The phases that run gpukeeper's own commands, as a user would. */
record Commands(Children children, Output output, Lengths lengths) {

  String capture(Section section, Deadline deadline) throws IOException, InterruptedException {
    Path file = output.path(Output.CAPTURE);
    String length = lengths.capture().toSeconds() + "s";
    String[] words = {"capture", "--duration", length, "--output", file.toString()};
    children.gpukeeper("capture", children.newFolder(), words).awaitSuccess(deadline);
    Capture capture = Capture.read(file);
    if (capture.driverProblem() != null) {
      section.warn("It holds only why there was no driver: " + capture.driverProblem());
    }
    return "%s holds %s of %d GPUs, and %d lines of the kernel log."
        .formatted(Output.CAPTURE, length, capture.gpus().size(), capture.kernelLog().size());
  }

  /** A verdict against a sound card is a false alarm, which only real hardware can show. */
  String daemon(Section section, Deadline deadline) throws IOException, InterruptedException {
    try (ScratchDaemon daemon = new ScratchDaemon(children)) {
      daemon.report(deadline);
      deadline.sleep(lengths.watch());
      Report report = daemon.report(deadline);
      if (report.health() != Health.HEALTHY) {
        section.warn("Check that these are true:");
      }
      Stream.concat(report.reasons().stream(), report.notices().stream()).forEach(section::say);
      try {
        output.write(Output.METRICS, daemon.metrics(deadline.atMost(lengths.patience())));
      } catch (IOException e) {
        section.warn("Its metrics could not be fetched: " + e.getMessage());
      }
      long healthy =
          report.gpus().stream().map(GpuReport::health).filter(Health.HEALTHY::equals).count();
      return "It finds the node %s, and %d of %d GPUs healthy."
          .formatted(Text.word(report.health()), healthy, report.gpus().size());
    }
  }
}
