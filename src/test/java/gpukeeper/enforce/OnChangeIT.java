package gpukeeper.enforce;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.ledger.Ledger;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class OnChangeIT {
  @TempDir Path dir;

  private String config() throws IOException {
    script("printf %s \"$1\" > argument; cat >> calls");
    Files.writeString(dir.resolve("calls"), "");
    return "enforce: {lock-file: lock, on-change: [sh, script, '$(id) a;b']}\n";
  }

  private void script(String body) throws IOException {
    Files.writeString(dir.resolve("script"), body);
  }

  private List<String> calls() throws IOException {
    return Files.readAllLines(dir.resolve("calls"));
  }

  @Test
  void theCommandHearsOfEachChangeOnceAndItsFailureHarmsNothing() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    StandInGpu gpu = nvml.gpu(1);
    String labels = "labels: {'" + gpu.address() + "': Riser 2}";
    try (Daemon daemon = Daemon.on(nvml).config(config() + labels).env("NODE_NAME", "n7").start()) {
      succeeds(daemon.cli("enforce"));
      daemon.host().logsXid(gpu.address(), 64, "Dynamic Page Retirement: Fatal error");
      eventually(() -> assertThat(healthOf(daemon, gpu)).isEqualTo("failed"));
      assertThat(succeeds(daemon.cli("enforce", "--dry-run")))
          .contains("would run: sh (enforce.on-change)");
      assertThat(calls()).isEmpty();

      CompletableFuture<Cli> rival = CompletableFuture.supplyAsync(() -> daemon.cli("enforce"));
      succeeds(daemon.cli("enforce"));
      succeeds(rival.join());
      assertThat(calls()).hasSize(1);
      assertThat(dir.resolve("argument")).hasContent("$(id) a;b");
      ChangeMessage message = Json.parse(calls().get(0), ChangeMessage.class);
      assertThat(message.node()).isEqualTo("n7");
      assertThat(message.summary()).endsWith(" is failed and fenced: xid-64");
      assertThat(message.changes())
          .containsExactly(new Findings.Change(gpu.uuid(), List.of("xid-64"), List.of()));
      ChangeMessage.Gpu told = message.gpus().get(1);
      assertThat(List.of(told.slot(), told.serial(), told.health(), told.fenced()))
          .isEqualTo(List.of("Riser 2", gpu.serial(), Health.FAILED, true));
      assertThat(told.reasons()).singleElement().asString().contains("a memory repair failed");
      assertThat(
              calls()
                  .get(0)
                  .replaceAll("\"([a-z_]+)\":|\"(?:[^\"\\\\]|\\\\.)*\"|[^\"]", "$1 ")
                  .split(" +"))
          .as("the public names")
          .containsOnly(
              " version node time source summary changes id began ended health reasons gpus index pci_bus_id name slot serial fenced quarantined codes"
                  .split(" "));

      // This fault outlasts a reboot.
      succeeds(daemon.reboot().start().cli("enforce"));
      assertThat(calls()).hasSize(1);

      succeeds(daemon.cli("release", "1"));
      script("sleep 600");
      daemon.env("GPUKEEPER_ENFORCE_ON_CHANGE_DEADLINE", "1s");
      assertThat(succeeds(daemon.cli("enforce"))).contains("sh was killed at its deadline");
      script("cat >> calls");
      daemon.withoutEnv("GPUKEEPER_ENFORCE_ON_CHANGE_DEADLINE").env("SLURM_CONF", dir + "/none");
      assertThat(daemon.cli("enforce", "--scheduler", "slurm").status())
          .as("a pass that fails")
          .isOne();
      assertThat(calls()).hasSize(2).last().asString().contains("is healthy (ended: xid-64)");
      assertThat(new Ledger(daemon.stateDir()).load())
          .map(LedgerRecord::code)
          .filteredOn(code -> code != null && code.startsWith("on-change"))
          .containsExactly("on-change", "on-change-failed", "on-change");
    }
  }

  @Test
  void theDemoReachesItOnlyWhenThatIsMeant() throws IOException {
    Daemon node = Daemon.in(dir).config(config() + "demo: true\n");
    succeeds(node.cli("quarantine", "0", "--reason", "a drill"));
    script("cat >> calls; echo 'no route' >&2; exit 7");
    assertThat(succeeds(node.cli("enforce"))).contains("unless --demo is given");
    assertThat(calls()).isEmpty();
    assertThat(succeeds(node.cli("enforce", "--demo", "--json")))
        .contains("\"ok\":true", "sh said: no route", "sh exited 7");
    assertThat(calls()).singleElement().asString().contains("\"source\":\"simulator\"", "a drill");
  }
}
