package gpukeeper.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.testing.Card;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Diagnosis;
import gpukeeper.testing.Folders;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The links before any scheduler's. */
class DoctorIT {
  @Test
  void namesAMissingDriverFirst(@TempDir Path dir) {
    Cli doctor = Daemon.in(dir).cliWithSources("doctor");
    assertThat(doctor.status()).isEqualTo(1);
    assertThat(doctor.out())
        .containsPattern("BROKEN +driver .*\n +Fix: Make `nvidia-smi` work")
        .endsWith("The first broken link is: driver.\n");
  }

  @Test
  void saysWhatARebootLosesAndThatTheLedgerCannotBeRead(@TempDir Path dir) throws IOException {
    Path memory = Files.createTempDirectory(Path.of("/dev/shm"), "gpukeeper-state");
    try {
      Files.writeString(memory.resolve("ledger.jsonl"), "junk\n");
      doctor(Daemon.on(StandIn.withGpus(dir, 1)).flag("--state-dir", memory))
          .notes("state", "is on tmpfs. A reboot loses its quarantines")
          .broken("state", "not one record is left. Restore it", "recovers");
    } finally {
      Folders.delete(memory);
    }
  }

  @Test
  void saysWhatTheGateAndHealingLack(@TempDir Path dir) throws IOException {
    Path tools = Files.createDirectory(dir.resolve("tools"));
    Daemon node = Daemon.in(dir).env("PATH", tools + ":/usr/bin:/bin");
    Path ldconfig =
        Files.writeString(tools.resolve("ldconfig"), "echo '\tlibcuda.so.1 (libc6) => /32'");
    Files.setPosixFilePermissions(ldconfig, PosixFilePermissions.fromString("rwx------"));
    doctor(node.config("{slurm: {heal: true}, enforce: {on-change: /no/ticket}}"))
        .broken("test", "slurm.heal is on, but no card can be tested: the loader", "ldconfig")
        .broken("reset", "nvidia-smi is not on PATH", "Install")
        .broken("on-change", "/no/ticket", "full path");

    Files.writeString(ldconfig, "echo '\tlibcuda.so.1 (libc6,x86-64) => /64'");
    Files.createSymbolicLink(tools.resolve("nvidia-smi"), ldconfig);
    doctor(node).ok("test", "libcuda.so.1").ok("reset", "nvidia-smi").notes("reset", "bug-report");

    doctor(node.config("test: {gate: true, command: no-burn 60}"))
        .broken("test", "test.gate is on, but no card can be tested: the program", "full path");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "push: {url: 'http://127.0.0.1:1/', username: ada} | Set both push.username",
        "web-config-file: absent.yml | absent.yml",
        "dcgm-counters: gpukeeper.yaml | Write a DCGM name"
      })
  void refusesWhatWouldStopTheDaemonsStart(String config, String words, @TempDir Path dir) {
    Cli doctor = Daemon.in(dir).config(config).cliWithSources("doctor");
    assertThat(doctor.status()).isEqualTo(64);
    assertThat(doctor.err()).contains(words);
  }

  @Test
  void followsAGeForceNodeFromNoDaemonToAHungGpu(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 2, Card.GEFORCE);
    try (Daemon daemon = Daemon.on(nvml)) {
      doctor(daemon)
          .breaksAt("daemon")
          .ok("readings", "2 of 2")
          .broken("daemon", "No daemon is running", "systemctl restart gpukeeper");

      daemon.start();
      doctor(daemon)
          .isSound()
          .ok("readings", "does not give profiling, mig_enabled")
          .notes("scheduler", "PATH");

      nvml.gpu(1).everyCall().hangs();
      await()
          .dontCatchUncaughtExceptions()
          .atMost(Duration.ofMinutes(1))
          .until(() -> daemon.machineAd().get("GpuStatsGpu1Health"), "\"unknown\""::equals);
      doctor(daemon).breaksAt("readings").broken("readings", "GPU 1", "gpukeeper history");
    }
  }

  @Test
  void tellsARefusalFromAMissingFeatureAndNamesItsOwnFix(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 4);
    nvml.call("SramEccErrorStatus").returns(4);
    nvml.gpu(1).addMig("1g.10gb", 9984);
    nvml.gpu(1).call("MigDeviceHandleByIndex").returns(4);
    nvml.gpu(1).call("MemoryInfo_v2").returns(4);
    nvml.gpu(2).everyCall().returns(17);
    nvml.gpu(3).field(230).returns(17);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      Diagnosis diagnosis = doctor(daemon);
      diagnosis
          .breaksAt("permissions")
          .notes("permissions", "GPU 0, 1, 3: the driver refuses to give SRAM errors. These health")
          .notes("permissions", "sram-threshold")
          .notes("permissions", "GPU 3: the driver refuses to give recovery_action")
          .broken(
              "permissions",
              "GPU 1: the driver refuses to give memory use, mig_instances",
              "/dev/nvidia-caps")
          .broken("permissions", "GPU 2: the driver refuses every call", "SupplementaryGroups=");
      assertThat(diagnosis.steps())
          .filteredOn(step -> step.finding().contains("does not give"))
          .isNotEmpty()
          .noneMatch(step -> step.finding().matches(".*(SRAM|memory use|recovery).*"));
      assertThat(daemon.get("/api/v1/gpus").body())
          .contains("\"refused\":[\"device\"]", "\"sram_threshold_exceeded\",\"mig_instances\"]");
    }
  }

  @Test
  void refusesWhatIsNoJobId(@TempDir Path dir) {
    Cli doctor = Daemon.in(dir).cli("doctor", "1.0 || true");
    assertThat(doctor.status()).isEqualTo(64);
    assertThat(doctor.err()).contains("is not a job id");
  }

  private static Diagnosis doctor(Daemon daemon) {
    Cli doctor = daemon.cliWithSources("doctor", "--json");
    return Diagnosis.of(doctor.status(), doctor.out(), doctor.err());
  }
}
