package gpukeeper.scheduler.slurm.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.testing.HookWorkers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The built prolog and epilog on a node where something is wrong. Slurm's commands all hang. */
class JobHooksIT {
  private static final Path HOME = Path.of("target/gpukeeper").toAbsolutePath();

  @TempDir Path folder;
  private Path run;

  @BeforeEach
  void configure() throws IOException {
    run = folder.resolve("run dir#1");
    Files.writeString(folder.resolve("slurm.conf"), "Include hooks.conf # ours\n");
    Files.writeString(folder.resolve("hooks.conf"), JobHooksConfig.of(HOME, run));
    for (String name : List.of("squeue", "sacct", "sacctmgr")) {
      Path program = Files.writeString(folder.resolve(name), "#!/bin/sh\nsleep 60\n");
      Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("rwx------"));
    }
  }

  @AfterEach
  void endWorkers() {
    HookWorkers.endThoseOf(folder.resolve("slurm.conf"));
  }

  /** Through a link, as from a prolog.d. Slurm waits for the end of the output, too. */
  private void succeeds(String hook, String gpus) throws IOException, InterruptedException {
    Path link = Files.createTempDirectory(folder, hook).resolve("50-gpukeeper");
    Files.createSymbolicLink(link, HOME.resolve("libexec/gpukeeper-slurm-" + hook));
    ProcessBuilder builder = new ProcessBuilder(link.toString()).redirectErrorStream(true);
    builder.environment().clear();
    builder
        .environment()
        .putAll(
            Map.of(
                "PATH",
                folder.toString(),
                "SLURM_CONF",
                folder + "/slurm.conf",
                "SLURMD_NODENAME",
                "n1",
                "SLURM_JOB_ID",
                "12",
                "SLURM_JOB_USER",
                "alice",
                "SLURM_JOB_GPUS",
                gpus));
    Process process = builder.start();
    assertThat(process.waitFor(30, TimeUnit.SECONDS)).isTrue();
    assertThat(process.exitValue()).isZero();
    assertThat(process.getInputStream()).isEmpty();
    Files.delete(link);
  }

  private List<JobRecord> records() throws IOException {
    return new Spool(run).read();
  }

  @Test
  void recordsStartAndEndOnceWithNoDaemonAndNoController() throws Exception {
    Files.createDirectory(run);
    succeeds("prolog", "0,3");
    await().atMost(Duration.ofSeconds(30)).ignoreExceptions().until(() -> records().size() == 1);
    succeeds("prolog", "0,3");
    succeeds("epilog", "0,3");
    await().atMost(Duration.ofSeconds(30)).until(() -> records().get(0).end() != null);
    assertThat(records()).singleElement().extracting(JobRecord::indices).isEqualTo(List.of(0, 3));
  }

  @Test
  void aJobWithoutGpusLeavesNoRecord() throws Exception {
    Files.createDirectory(run);
    succeeds("prolog", "");
    succeeds("epilog", "");
    assertThat(run.resolve("slurm")).isEmptyDirectory();
  }

  @Test
  void makesNoRunFolderThatTheDaemonCouldNotWrite() throws Exception {
    succeeds("prolog", "0");
    succeeds("epilog", "0");
    assertThat(run).doesNotExist();
  }

  @Test
  void followsNoLinkInTheRunFolder() throws Exception {
    Path elsewhere = Files.createDirectory(folder.resolve("elsewhere"));
    Files.createSymbolicLink(Files.createDirectory(run).resolve("slurm"), elsewhere);
    succeeds("prolog", "0");
    try (Stream<Path> files = Files.list(elsewhere)) {
      assertThat(files).isEmpty();
    }
  }

  @Test
  void givesUpOnAFileThatNeverAnswers() throws Exception {
    // The run folder is named first, or the hooks would write to this machine's own.
    Files.createDirectory(run);
    Files.writeString(
        folder.resolve("slurm.conf"), JobHooksConfig.of(HOME, run) + "\nInclude hooks.conf\n");
    Files.delete(folder.resolve("hooks.conf"));
    assertThat(new ProcessBuilder("mkfifo", folder + "/hooks.conf").start().waitFor()).isZero();
    succeeds("prolog", "0");
    assertThat(run.resolve("slurm/12.begun")).exists();
  }
}
