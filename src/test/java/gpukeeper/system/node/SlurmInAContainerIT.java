package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A Slurm in a container gives out the node's job numbers. Its steps say nothing of the node's. */
class SlurmInAContainerIT {
  private static final String OWN = "900000001";
  private static final String SHARED = "900000002";

  @TempDir Path dir;
  private final List<Process> steps = new ArrayList<>();

  @AfterEach
  void endSteps() throws IOException {
    for (Process step : steps) {
      step.getOutputStream().close();
    }
  }

  @Test
  void onlyTheNodesOwnStepEndsAJob() throws IOException {
    startSteps();
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      Path records = daemon.runDir().resolve("slurm");
      SafeFiles.makeFolder(records);
      List<String> jobs = List.of(OWN, SHARED);
      for (int i = 0; i < jobs.size(); i++) {
        Files.writeString(
            records.resolve(jobs.get(i) + "-" + System.currentTimeMillis() + ".job"),
            "node=n1\nuser=alice\nvisible=" + nvml.gpu(i).uuid() + "\n");
      }
      eventually(() -> assertThat(running(daemon)).hasSize(2));
      endSteps();
      eventually(() -> assertThat(daemon.runDir().resolve("slurm-usage")).isNotEmptyDirectory());
      assertThat(running(daemon)).containsExactly(SHARED);
    }
  }

  @Test
  void theHooksFindOnlyTheNodesOwnStep() throws IOException {
    startSteps();
    assertThat(stepThatTheHooksFind(OWN)).isEqualTo(steps.get(1).pid() + "\n");
    assertThat(stepThatTheHooksFind(SHARED)).isEmpty();
  }

  /** Each is a {@code cat}, which ends with its input. */
  private void startSteps() throws IOException {
    String stepd = Files.copy(Path.of("/bin/cat"), dir.resolve("slurmstepd")).toString();
    String run = "exec -a \"slurmstepd: [$1.batch]\" \"$0\"";
    steps.add(
        new ProcessBuilder("unshare", "--pid", "--fork", "bash", "-c", run, stepd, SHARED).start());
    steps.add(new ProcessBuilder("bash", "-c", run, stepd, OWN).start());
    for (Process step : steps) {
      step.getOutputStream().write('\n');
      step.getOutputStream().flush();
      assertThat(step.getInputStream().read()).as("the step runs").isEqualTo('\n');
    }
  }

  private static String stepThatTheHooksFind(String job) {
    String find = "source target/gpukeeper/libexec/gpukeeper-slurm-watch.bash; names=$0; find_step";
    return succeeds(Cli.run(new ProcessBuilder("bash", "-c", find + " || true", job)));
  }

  private static List<String> running(Daemon daemon) {
    return daemon.json("/api/v1/jobs").getAsJsonArray("jobs").asList().stream()
        .map(job -> job.getAsJsonObject())
        .filter(job -> !job.has("end") || job.get("end").isJsonNull())
        .map(job -> job.get("id").getAsString())
        .toList();
  }
}
