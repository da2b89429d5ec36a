package gpukeeper.cli;

import gpukeeper.enforce.Actions;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.slurm.Controller;
import java.io.PrintWriter;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "slurm-job-gpus",
    hidden = true,
    description = "Internal: print SLURM_JOB_GPUS for a prolog that was given none.")
final class SlurmJobGpusCommand extends Subcommand {
  @Parameters(paramLabel = "JOB")
  long id;

  @Override
  boolean survivesMistakes() {
    return true;
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    Controller controller = new Controller(new Actions(true, step -> {}), System.getenv());
    out.println(
        controller.jobs(controller.nodeName(), List.of(id)).stream()
            // An array's own id also lists its other tasks.
            .filter(job -> job.id() == id)
            .flatMap(job -> Stream.concat(job.gpus().stream(), job.shards().stream()))
            .distinct()
            .sorted()
            .map(String::valueOf)
            .collect(Collectors.joining(",")));
    return 0;
  }
}
