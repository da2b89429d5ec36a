package gpukeeper.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Launcher;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The state folder is on a small tmpfs, in a mount namespace that outlasts each daemon. */
class JobsOnAFullDiskIT {
  private static final String HOLD_A_DISK =
      "mount -t tmpfs -o size=1m tmpfs \"$0\" && echo && exec cat";
  private static final String NOTICE = "Cannot write the job records";

  @TempDir Path dir;
  private StandIn nvml;
  private int started;

  @Test
  void eachJobIsStoredOnceThroughAKillAStopAndAReboot() throws IOException {
    Path disk = Files.createDirectory(dir.resolve("disk"));
    Process holder =
        new ProcessBuilder("unshare", "--mount", "sh", "-c", HOLD_A_DISK, disk.toString()).start();
    nvml = StandIn.withGpus(dir, 4);
    try (Daemon daemon =
        Daemon.on(nvml)
            .flag("--state-dir", disk)
            .through("nsenter", "--mount", "--target", "" + holder.pid())) {
      assertThat(holder.getInputStream().read()).as("the disk is mounted").isEqualTo('\n');
      Path inside = Path.of("/proc/" + holder.pid() + "/root" + disk);
      daemon.start();
      runJobs(daemon, 1);
      eventually(() -> assertThat(logged(inside)).hasSize(1));
      assertThat(inside.resolve("jobs.reserve")).isNotEmptyFile();

      Path ballast = inside.resolve("ballast");
      assertThat(Cli.run(new ProcessBuilder("cp", "/dev/zero", ballast.toString())).err())
          .contains("No space left");
      runJobs(daemon, 11);
      awaitNotice(daemon);
      assertThat(Files.readAllLines(inside.resolve("jobs.jsonl")))
          .as("the log, cut short")
          .hasSizeLessThan(12);

      daemon.kill();
      runJobs(daemon.start(), 4);
      daemon.terminate();
      awaitNotice(daemon.reboot().start());

      Files.delete(ballast);
      eventually(() -> assertThat(daemon.get("/health").body()).doesNotContain("job records"));
      assertThat(logged(inside))
          .containsExactlyInAnyOrderElementsOf(
              IntStream.rangeClosed(1, 16).mapToObj(String::valueOf).toList());
    } finally {
      holder.destroy();
    }
  }

  private static void awaitNotice(Daemon daemon) {
    eventually(() -> assertThat(daemon.get("/health").body()).contains(NOTICE, "No space left"));
  }

  /** By records such as Slurm's hooks write, which are gone when this returns. */
  private void runJobs(Daemon daemon, int jobs) throws IOException {
    Path records = Files.createDirectories(daemon.runDir().resolve("slurm"));
    Files.setPosixFilePermissions(records, PosixFilePermissions.fromString("rwxr-xr-x"));
    List<Path> files = new ArrayList<>();
    for (int i = 0; i < jobs; i++) {
      long now = System.currentTimeMillis();
      String record = "node=n1\nuser=alice\nvisible=%s\nend=%d\n";
      files.add(
          Files.writeString(
              records.resolve(++started + "-" + (now - 500) + ".job"),
              record.formatted(nvml.gpu(i % 4).uuid(), now)));
    }
    for (Path file : files) {
      Path answer = daemon.runDir().resolve("slurm-usage").resolve(file.getFileName());
      eventually(() -> assertThat(answer).exists());
      Files.delete(file);
    }
    eventually(() -> assertThat(onDisk(daemon)).isEqualTo(started));
  }

  /** What the command finds, where it sees the daemon's disk. */
  private static long onDisk(Daemon daemon) {
    Cli jobs =
        Cli.run(
            new ProcessBuilder(
                "nsenter",
                "--mount",
                "--target",
                "" + daemon.pid(),
                Launcher.SCRIPT.toString(),
                "jobs",
                "--all",
                "--json",
                "--state-dir",
                daemon.stateDir().toString(),
                "--run-dir",
                daemon.runDir().toString()));
    assertThat(jobs.err()).isEmpty();
    return jobs.json().getAsJsonObject().getAsJsonArray("jobs").size();
  }

  private static List<String> logged(Path state) throws IOException {
    assertThat(state.resolve("jobs.jsonl")).exists();
    return Files.readAllLines(state.resolve("jobs.jsonl")).stream()
        .map(JsonParser::parseString)
        .map(line -> line.getAsJsonObject().getAsJsonObject("job").get("id"))
        .map(JsonElement::getAsString)
        .toList();
  }

  private static void eventually(ThrowingRunnable check) {
    Awaitility.await().atMost(Duration.ofMinutes(1)).untilAsserted(check);
  }
}
