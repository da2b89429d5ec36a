package gpukeeper.scheduler.slurm.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.host.ProcessTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The paths are those that Slurm's cgroup plugins build. */
class JobProcessesTest {
  @TempDir Path root;

  private void process(int pid, int parent, int uid, String title, String cgroup)
      throws IOException {
    Files.createDirectories(root.resolve("proc/self"));
    Path folder = Files.createDirectories(root.resolve("proc/" + pid));
    String stat = "%d (%s) S %d".formatted(pid, title.split(":", -1)[0], parent) + " 1".repeat(30);
    Files.writeString(folder.resolve("stat"), stat);
    Files.writeString(folder.resolve("status"), "Uid:\t" + uid + "\t0\t0\t0\n");
    Files.writeString(folder.resolve("cmdline"), title + "\0");
    Files.writeString(folder.resolve("cgroup"), "9:name=systemd:/slurmd.service\n" + cgroup + "\n");
  }

  private Optional<String> jobOf(int pid) {
    return new JobProcesses(new ProcessTable(root))
        .jobOf(pid, Set.of("12", "13", "sEKNKTV3WPV500")::contains);
  }

  @ParameterizedTest
  @CsvSource({
    "6:freezer:/slurm/uid_1000/job_12/step_batch, 12",
    "3:cpuset:/slurm_node1/uid_1000/job_12/step_0/task_0, 12",
    "0::/system.slice/slurmstepd.scope/job_12/step_0/user/task_0, 12",
    "0::/system.slice/node1_slurmstepd.scope/job_12/step_extern/user/task_special, 12",
    "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_batch/user/task_0, sEKNKTV3WPV500",
    "0::/system.slice/slurmstepd.scope/job_12/step_0/user/slurmstepd.scope/job_13, 12",
    "0::/system.slice/slurmstepd.scope/job_120/step_0,",
    "0::/system.slice/slurmstepd.scope/system,",
    "0::/user.slice/user-1000.slice/user@1000.service/slurmstepd.scope/job_12,"
  })
  void findsTheJobInTheCgroup(String cgroup, String job) throws IOException {
    process(50, 1, 1000, "python", cgroup);
    assertThat(jobOf(50)).isEqualTo(Optional.ofNullable(job));
  }

  @Test
  void withoutCgroupsOnlyRootsSlurmstepdNamesTheJob() throws IOException {
    process(40, 1, 0, "slurmstepd: [12.batch]", "0::/");
    process(45, 40, 1000, "slurmstepd: [13.batch]", "0::/");
    process(50, 45, 1000, "python", "0::/");
    process(60, 1, 1000, "python", "0::/");
    assertThat(jobOf(50)).contains("12");
    assertThat(jobOf(60)).isEmpty();
    assertThat(jobOf(70)).isEmpty();
  }

  @Test
  void aSlurmThatAJobRunsAsRootDoesNotRenameIt() throws IOException {
    process(40, 1, 0, "slurmstepd: [12.batch]", "0::/");
    process(45, 40, 0, "slurmstepd: [13.batch]", "0::/");
    process(50, 45, 1000, "python", "0::/");
    assertThat(jobOf(50)).contains("12");
  }
}
