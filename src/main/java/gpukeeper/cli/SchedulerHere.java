package gpukeeper.cli;

import gpukeeper.config.ConfigException;
import gpukeeper.daemon.Schedulers;
import gpukeeper.usage.JobHistory;
import gpukeeper.util.Failure;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The scheduler of a login node or access point, found by its programs. */
final class SchedulerHere {
  @Option(
      names = "--scheduler",
      paramLabel = "NAME",
      description = "htcondor or slurm, where the programs of both are installed.")
  @Nullable String flag;

  /** Its name and its history. {@code ifNone} ends the message when there is none. */
  Map.Entry<String, JobHistory> find(String ifNone) {
    Map<String, JobHistory> all = Schedulers.histories();
    String names = Text.either(List.copyOf(all.keySet()));
    List<Map.Entry<String, JobHistory>> asked =
        all.entrySet().stream()
            .filter(one -> flag == null || one.getKey().equals(flag.toLowerCase(Locale.ROOT)))
            .toList();
    if (asked.isEmpty()) {
      throw new ConfigException("Bad value for --scheduler. Write " + names + ".");
    }
    List<Map.Entry<String, JobHistory>> here =
        asked.stream().filter(one -> Program.onPath(one.getValue().program()).isPresent()).toList();
    if (here.isEmpty()) {
      String programs = Text.either(asked.stream().map(one -> one.getValue().program()).toList());
      throw new Failure(
          "There is no %s on PATH. Run this on a login node or access point.%s"
              .formatted(programs, ifNone));
    }
    if (here.size() > 1) {
      throw new ConfigException(
          "The programs of several schedulers are installed here. Add --scheduler " + names + ".");
    }
    return here.get(0);
  }
}
