package gpukeeper.selftest.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.selftest.report.child.Nobody;
import gpukeeper.source.replay.Capture;
import gpukeeper.testing.Cli;
import gpukeeper.testing.CudaStandIn;
import gpukeeper.testing.FakeHost;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The shipped script, on the stand-ins for NVML and CUDA and a scripted nvidia-smi. */
@Tag("slow")
class HardwareReportIT {
  private static final Path SCRIPT =
      Path.of("target/gpukeeper/libexec/gpukeeper-hardware-report").toAbsolutePath();

  /** It knows four fields, and is 20 degrees off. Its {@code -q} dies halfway. */
  private static final String SMI =
      """
      #!/bin/sh
      case $1 in
      --help-query-gpu) echo '"uuid" "power.draw" "temperature.gpu" "clocks.current.video"' ;;
      --query-gpu=uuid,power.draw,temperature.gpu,*) echo "$CARD, 250.00 W, 75, 1545 MHz" ;;
      -q) printf 'GPU 0:0:0\\n GPU UUID : %s\\n Processes\\n  Name : secret\\n' "$CARD"; exit 9 ;;
      esac
      """;

  @TempDir static Path tools;
  @TempDir Path dir;
  private Path out;
  private CudaStandIn cuda;

  @BeforeAll
  static void build() throws IOException {
    permit(Files.writeString(tools.resolve("nvidia-smi"), SMI), "rwx------");
  }

  @BeforeEach
  void chooseFolder() {
    out = dir.resolve("out");
    cuda = new CudaStandIn(dir);
  }

  private static void permit(Path path, String permissions) throws IOException {
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(permissions));
  }

  private ProcessBuilder script(StandIn nvml, String... arguments) {
    List<String> words = new ArrayList<>(List.of(SCRIPT.toString(), "--quick", "-o", "out"));
    words.addAll(List.of("--nvml-library", nvml.library().toString()));
    words.addAll(List.of(arguments));
    ProcessBuilder command = new ProcessBuilder(words).directory(dir.toFile());
    nvml.gpus().forEach(gpu -> cuda.card(gpu.uuid()).memory(512 * CudaStandIn.MIB));
    FakeHost host = new FakeHost(dir);
    command
        .environment()
        .putAll(
            Map.of(
                "JAVA_HOME", System.getProperty("java.home"),
                "PATH", tools + ":" + System.getenv("PATH"),
                "LD_LIBRARY_PATH", cuda.folder().toString(),
                "CARD", nvml.gpu(nvml.gpus().size() - 1).uuid(),
                "GPUKEEPER_KERNEL_LOG", host.kernelLog().toString(),
                "GPUKEEPER_SYS_ROOT", host.root().toString(),
                // The node's own settings, which the run must not take up.
                "GPUKEEPER_STATE_DIR", dir.resolve("real").toString(),
                "GPUKEEPER_DEMO", "true"));
    return command;
  }

  @Test
  void everyPhaseRunsOnTheFreeCardAndChangesNothing() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    nvml.gpu(0).runs(4242);
    nvml.gpu(1).watts(250).celsius(55);
    permit(dir, "rwxr-xr-x");
    permit(Path.of(nvml.library() + ".state"), "rw-rw-rw-");
    permit(Path.of(nvml.library() + ".state.nvidiactl"), "rw-rw-rw-");

    Cli run = Cli.run(script(nvml));

    assertThat(run.status()).isEqualTo(1);
    assertThat(run.err()).contains("Sensor periods ...", "pair 2 of");
    assertThat(run.out())
        .contains(Files.readString(out.resolve(Output.REPORT)))
        .doesNotContain("FAILED")
        .containsPattern("1 +temperature_celsius +different +55 +75")
        .contains("`nvidia-smi -q` ended with status 9.", "GPU 0 is not free: it has 1 process.")
        .contains("of GPU 1, with right results.", "and 2 of 2 GPUs healthy.")
        .containsPattern("launch-bound [-+][0-9.]+ % \\+/- [0-9.]+, compute-bound")
        .containsPattern(
            Nobody.isRoot()
                ? "done +As an ordinary user: Of \\d\\d+ calls, 0 answer differently"
                : "skipped +As an ordinary user");
    assertThat(out.resolve(Output.DETAILS))
        .content()
        .containsPattern("1 +power_watts +same +250 +250.00 W +power.draw")
        .containsPattern("nvmlDeviceGetFieldValues\\(186\\) .* \\d+ SUCCESS")
        .containsPattern("1 +dcgm.clock.3 +same +1545000000 +1545 MHz")
        .containsPattern("nvmlDeviceGetMarginTemperature .* 2 SUCCESS")
        .containsPattern("nvmlDeviceGetNumFans +1 ");
    assertThat(Capture.read(out.resolve(Output.CAPTURE)).gpus()).hasSize(2);
    assertThat(out.resolve(Output.SENSORS)).content().containsPattern("fast,power_watts,.*,250.0");
    assertThat(out.resolve(Output.METRICS)).content().contains(nvml.gpu(1).uuid());
    assertThat(out.resolve(Output.SMI)).content().contains("250.00 W").doesNotContain("secret");
    assertThat(cuda.contexts()).containsExactly(nvml.gpu(1).uuid());
    assertThat(dir.resolve("real")).doesNotExist();
    assertThat(StandIn.functions())
        .filteredOn(name -> name.matches("nvmlDevice(Set|Modify|Remove|Reset|Clear).*"))
        .hasSizeGreaterThan(3)
        .allMatch(name -> nvml.call(name).count() == 0);
    assertNothingIsLeft();
  }

  @Test
  void aCrashAHangAndALostCardCostOnlyTheirOwnFigures() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    nvml.gpu(0).fallsOffTheBus();
    nvml.gpu(1).watts(250).call("EnforcedPowerLimit").crashes();
    nvml.gpu(1).call("EncoderUtilization").hangs();
    ProcessBuilder script = script(nvml);
    cuda.card(nvml.gpu(1).uuid()).wrongSum();

    Cli run = Cli.run(script);

    assertThat(run.out().replace('\n', ' '))
        .contains("GPU 0: It cannot be opened: nvmlDeviceGetHandleByIndex_v2 answered lost.")
        .contains("GPU 1: The reader died in nvmlDeviceGetEnforcedPowerLimit, with status 134.")
        .contains("GPU 1: The reader hung in nvmlDeviceGetEncoderUtilization for 5 s.")
        .contains("done     Call times:", "done     Sensor periods:", "with WRONG results")
        .contains("FAILED   Capture: The capture ended with status 134. It crashed.")
        .contains("The daemon ended with status 134.");
    // The test's folder is closed to other users, which shows that the reader gave up root.
    assertThat(run.out())
        .containsPattern(
            Nobody.isRoot()
                ? "As an ordinary user: The NVML library .* was not found"
                : "skipped +As an");
    assertThat(out.resolve(Output.DETAILS)).content().containsPattern("1 +power_watts +same");
    assertThat(out.resolve(Output.LOG)).content().contains("Problematic frame");
    assertNothingIsLeft();
  }

  @Test
  void theUsersJobTakesTheLoadsPlaceAndAnInterruptKeepsTheReport() throws Exception {
    StandIn nvml = StandIn.withGpus(dir, 1);
    Path progress = dir.resolve("progress");
    Process run =
        script(nvml, "--", "sh", "-c", "touch started; sleep 100; :", nvml.library().toString())
            .redirectErrorStream(true)
            .redirectOutput(progress.toFile())
            .start();
    try {
      await().atMost(Duration.ofMinutes(1)).until(() -> Files.exists(dir.resolve("started")));
    } finally {
      run.destroy();
      run.waitFor();
    }

    assertThat(out.resolve(Output.REPORT))
        .content()
        .contains(
            "done     Load: Your job", "Cost to a job: The run was stopped before this was done.");
    assertThat(cuda.contexts()).isEmpty();
    assertNothingIsLeft();
  }

  @Test
  void flagsThatContradictEachOtherAreRefusedBeforeAnythingRuns() {
    Cli run = Cli.run(script(StandIn.withGpus(dir, 1), "--assume-free"));
    assertThat(run.status()).isEqualTo(64);
    assertThat(run.err()).contains("--assume-free needs --gpu");
    assertThat(out).doesNotExist();
  }

  /** Each child has the test's library among its arguments. */
  private void assertNothingIsLeft() {
    await()
        .untilAsserted(
            () ->
                assertThat(
                        ProcessHandle.allProcesses().flatMap(p -> p.info().commandLine().stream()))
                    .noneMatch(line -> line.contains(dir.toString())));
  }
}
