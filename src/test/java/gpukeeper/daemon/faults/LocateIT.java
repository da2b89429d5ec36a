package gpukeeper.daemon.faults;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.shortId;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static gpukeeper.testing.Card.GEFORCE;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.PciAddress;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Launcher;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class LocateIT {
  private static final OptionalInt FULL = OptionalInt.of(100);

  @TempDir Path dir;

  @Test
  void everythingIsRememberedForACardThatIsGone() {
    StandIn nvml = StandIn.withGpus(dir, 2).bridgedInPairs();
    StandInGpu gone = nvml.gpu(0).minor(4);
    nvml.gpu(1).minor(0);
    try (Daemon daemon = Daemon.on(nvml).config("labels: {'3a:00.0': Rear right}")) {
      daemon
          .host()
          .addSmbiosSlot("RISER1 SLOT2", new PciAddress(0, 0x20, 1, 1))
          .numaNode(gone.address(), 1);
      daemon.start();
      assertThat(succeeds(daemon.cli("locate", "1"))).contains("Rear right", "/dev/nvidia0");

      daemon.reboot().host().removeGpu(gone.address());
      gone.unlisted();
      daemon.start();
      assertThat(succeeds(daemon.cli("locate", "2a:00.0")).replaceAll(" +", " "))
          .contains(
              "RISER1 SLOT2 (SMBIOS, by the bridge 0000:20:01.1)",
              "Module id 1",
              gone.serial(),
              "692-2G520-0200-000",
              "0000:20:01.1 > 0000:2a:00.0",
              "NUMA node 1",
              "/dev/nvidia4",
              nvml.gpu(1).uuid() + " at 0000:3a:00.0, Rear right");
      Cli pulse = daemon.cliWithSources("locate", shortId(gone), "--fan");
      assertThat(pulse.status()).isEqualTo(1);
      assertThat(pulse.err()).contains("does not answer");
    }
  }

  @Test
  void theAttentionLightIsSwitchedAndWithoutALabelTheRestIsOffered() {
    StandIn nvml = StandIn.withGpus(dir, 2, GEFORCE);
    Daemon never = Daemon.on(nvml);
    never.host().addSlot("5", nvml.gpu(0).address()).write("sys/bus/pci/slots/5/attention", "0\n");

    assertThat(succeeds(never.cliWithSources("locate", "0", "--light", "on")))
        .contains("5 (sysfs slot)")
        .doesNotContain("Module id");
    assertThat(never.host().root().resolve("sys/bus/pci/slots/5/attention")).hasContent("1");

    Cli unlabelled = never.cliWithSources("locate", "1", "--light", "on");
    assertThat(unlabelled.out()).contains("no slot label", "--fan", "It gave no serial");
    assertThat(unlabelled.err()).contains("no attention light");
    assertThat(unlabelled.status()).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"end", "SIGTERM", "SIGKILL"})
  void theFansArePutBackAsTheyWere(String how) throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 1, GEFORCE);
    StandInGpu gpu = nvml.gpu(0).set("fan_manual", 1, 1).set("fan_target", 1, 45);
    Daemon never = Daemon.on(nvml);
    Process pulse =
        new ProcessBuilder(
                Launcher.SCRIPT.toString(),
                "locate",
                "0",
                "--fan",
                how.equals("end") ? "2s" : "5m",
                "--config=/dev/null",
                "--state-dir=" + never.stateDir(),
                "--run-dir=" + never.runDir(),
                "--sys-root=" + never.host().root(),
                "--nvml-library=" + nvml.library())
            .redirectErrorStream(true)
            .redirectOutput(dir.resolve("pulse.log").toFile())
            .start();
    try {
      eventually(() -> assertThat(fans(gpu)).containsExactly(FULL, FULL));
      if (how.equals("SIGTERM")) {
        assertThat(never.cliWithSources("locate", "0", "--fan").err())
            .contains("Another fan pulse");
        eventually(() -> assertThat(fans(gpu)).containsExactly(FULL, FULL));
        pulse.toHandle().destroy();
      } else if (how.equals("SIGKILL")) {
        pulse.toHandle().destroyForcibly();
      }
      eventually(() -> assertThat(pulse.isAlive()).isFalse());
      eventually(
          () -> assertThat(fans(gpu)).containsExactly(OptionalInt.empty(), OptionalInt.of(45)));
      assertThat(pulse.exitValue() == 0).isEqualTo(how.equals("end"));
    } finally {
      pulse.destroyForcibly();
    }
  }

  private static List<OptionalInt> fans(StandInGpu gpu) {
    return List.of(gpu.manualFanSpeed(0), gpu.manualFanSpeed(1));
  }
}
