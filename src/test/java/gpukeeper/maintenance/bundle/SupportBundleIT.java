package gpukeeper.maintenance.bundle;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class SupportBundleIT {
  private static final String FALL = "pid=4100, name=zoe-train, GPU has fallen off the bus.";

  @TempDir Path dir;

  private record Answer(String file, Bundle bundle) {}

  @Test
  void aLostAndForgottenCardHasItsBundleAfterARebootWithNoDaemonOrDriver() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2).driverVersion("570.86.15");
    StandInGpu gpu =
        nvml.gpu(1)
            .serial("1320000004711")
            .text("part_number", "900-21010-0000-000")
            .text("vbios", "96.00.74.00.01")
            .set("remapped_uncorrected", 5)
            .watts(321);
    try (Daemon daemon = Daemon.on(nvml).env("SUDO_USER", "zoe")) {
      daemon.host().addSmbiosSlot("PCIe Slot 7", gpu.address());
      daemon.start().host().logsXid(gpu.address(), 79, FALL);
      gpu.fallsOffTheBus();
      eventually(() -> assertThat(healthOf(daemon, gpu)).isEqualTo("failed"));
      eventually(
          () ->
              assertThat(daemon.stateDir().resolve("recordings"))
                  .isDirectoryContaining("glob:**.json"));

      Cli live = daemon.cli("support-bundle", "1", "--json");
      Answer answer = Json.parse(succeeds(live), Answer.class);
      assertThat(Path.of(answer.file())).hasParent(dir);
      assertThat(answer.bundle().codes()).containsAnyOf("xid-79", "lost");

      gpu.unlisted();
      daemon.reboot().host().removeGpu(gpu.address());
      daemon.flag("--nvml-library", dir.resolve("gone.so"));
      succeeds(daemon.cli("forget", gpu.uuid(), "--reason", "zoe sent it back"));
      Path report =
          Files.createFile(
              daemon.stateDir().resolve("nvidia-bug-report-20260101T000000000Z.log.gz"));
      Path file = dir.resolve("rma.zip");
      assertThat(succeeds(daemon.cliWithSources("support-bundle", gpu.uuid(), "-o", "rma.zip")))
          .contains("Wrote the zip archive " + file, "Saved before a reboot: " + report);

      Map<String, String> files = SupportBundleTest.unzipped(Files.readAllBytes(file));
      assertThat(files.toString()).doesNotContain("zoe");
      assertThat(files.get("summary.txt"))
          .contains("1320000004711", "900-21010-0000-000", "96.00.74.00.01", "PCIe Slot 7")
          .contains("0 correctable, 5 uncorrectable", "Driver then    570.86.15")
          .contains("): 79, GPU has fallen off the bus.", "321 to 321 W", "booted again");
      assertThat(files.get("before-fault-01.csv")).contains(",321,");
    }
  }

  @Test
  void withNoLedgerItTellsWhatTheKernelSaysAndOverwritesNothing() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    Daemon node =
        Daemon.on(nvml).config("labels: {\"%s\": Left riser}".formatted(nvml.gpu(0).address()));
    node.host().logsXid(nvml.gpu(0).address(), 95, "pid=7, name=zoe, Uncontained: LTC TAG (0x1)");

    assertThat(succeeds(node.cliWithSources("support-bundle", "0", "-o", "rma.zip")))
        .contains(nvml.gpu(0).serial(), "failed: xid-95", "): 95, Uncontained: LTC TAG (0x1)")
        .contains("Left riser")
        .doesNotContain("zoe");

    Files.writeString(dir.resolve("rma.zip"), "mine");
    Cli again = node.cliWithSources("support-bundle", "0", "-o", "rma.zip");
    assertThat(again.status()).isOne();
    assertThat(again.err()).contains("rma.zip exists");
    assertThat(dir.resolve("rma.zip")).hasContent("mine");

    succeeds(node.cliWithSources("support-bundle", "0", "-o", "new/"));
    assertThat(dir.resolve("new")).isDirectoryContaining("glob:**/support-GPU-*.zip");
  }
}
