package gpukeeper.daemon.faults;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.faultsInLedger;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.ledger;
import static gpukeeper.daemon.faults.Checks.reasons;
import static gpukeeper.daemon.faults.Checks.shortId;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.LedgerRecord;
import gpukeeper.testing.Call;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Xids and readings on their way through a running daemon. */
@Tag("slow")
class EvidenceIT {
  @TempDir Path dir;

  private static double xids(Daemon daemon, int gpu, int xid) {
    return daemon
        .metrics()
        .value("gpukeeper_xid_total", "gpu", "" + gpu, "xid", "" + xid)
        .orElse(0.0);
  }

  @Test
  void onlyTheCardThatNeedsAResetAndTheOneOfTheSitesRuleAreFenced() {
    StandIn nvml = StandIn.withGpus(dir, 4);
    try (Daemon daemon =
        Daemon.on(nvml).config("rules: {xid-94: {health: failed, remedy: reboot}}").start()) {
      for (int job = 1; job <= 2; job++) {
        double count = job;
        nvml.gpu(0).raisesXid(31);
        daemon
            .host()
            .logsXid(nvml.gpu(0).address(), 31, "pid=" + job + ", name=python3, MMU Fault");
        eventually(() -> assertThat(xids(daemon, 0, 31)).isEqualTo(count));
      }
      nvml.gpu(1).raisesXid(145);
      daemon.host().logsXid(nvml.gpu(1).address(), 145, "RLW_SRC_TRACK Nonfatal XC1 i0 Link 06");
      nvml.gpu(2)
          .celsius(68)
          .watts(99)
          .utilization(93)
          .set("recovery_action", 1)
          .call("FanSpeed")
          .returns(999);
      // Each source keeps its order, so all that came before these has been counted with them.
      nvml.gpu(3).raisesXid(94);
      daemon.host().logsXid(nvml.gpu(3).address(), 13, "Graphics Exception");

      eventually(() -> assertThat(xids(daemon, 3, 13)).isOne());
      eventually(
          () -> assertThat(fenced(daemon)).containsExactly(nvml.gpu(2).uuid(), nvml.gpu(3).uuid()));
      assertThat(List.of(xids(daemon, 0, 31), xids(daemon, 1, 145))).containsExactly(2.0, 1.0);
      assertThat(reasons(daemon, nvml.gpu(0)) + reasons(daemon, nvml.gpu(1))).isEqualTo("[][]");
      assertThat(reasons(daemon, nvml.gpu(2))).contains("Next: reset the GPU");
      assertThat(reasons(daemon, nvml.gpu(3))).contains("Xid 94", "Next: reboot");
    }
  }

  @Test
  void aDriverThatFailsOrHangsForEveryCardChargesNone() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 4);
    try (Daemon daemon =
        Daemon.on(nvml).config("health: {unknown-after: 1s, failed-after: 2s}").start()) {
      for (Consumer<Call> trouble :
          List.<Consumer<Call>>of(call -> call.returns(999), Call::hangs)) {
        trouble.accept(nvml.everyCall());
        eventually(
            () -> assertThat(daemon.get("/health").body()).contains("for every GPU at once"));
        nvml.everyCall().recovers();
        eventually(() -> assertThat(daemon.get("/health").statusCode()).isEqualTo(200));
      }
      assertThat(faultsInLedger(daemon)).allMatch(fault -> fault.card().equals(LedgerRecord.NODE));
    }
  }

  @Test
  void aFloodOfKernelLinesLeavesEverythingBoundedAndHidesNoFault() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml).env("GPUKEEPER_JAVA_OPTS", "-Xmx32m").start()) {
      double samples = daemon.metrics().value("gpukeeper_samples_total", "gpu", "1").orElseThrow();
      long start = System.nanoTime();
      daemon
          .host()
          .kernelSays(
              IntStream.range(0, 100_000).mapToObj(EvidenceIT::floodLine).toArray(String[]::new));
      daemon.host().logsXid(nvml.gpu(1).address(), 95, "Uncontained");

      eventually(() -> assertThat(healthOf(daemon, nvml.gpu(1))).isEqualTo("failed"));
      double due = (System.nanoTime() - start) / 1e8;
      assertThat(daemon.metrics().value("gpukeeper_samples_total", "gpu", "1").orElseThrow())
          .isGreaterThan(samples + due / 4);
      assertThat(daemon.metrics().series("gpukeeper_xid_total")).hasSizeLessThan(70);
      assertThat(daemon.log().lines()).hasSizeLessThan(30);
      assertThat(Files.size(ledger(daemon))).isLessThan(20_000);
    }
  }

  private static String floodLine(int n) {
    String xid = "NVRM: Xid (PCI:0000:2a:00): ";
    return switch (n % 4) {
      case 0 -> xid + "45, pid=" + n + ", name=a, Ch " + n;
      case 1 -> xid + (200 + n) + ", something new";
      case 2 -> xid + "154, GPU recovery action changed from 0x0 (A) to 0x" + n / 4 % 2 + " (B)";
      default -> "NVRM: GPU 0000:2a:00.0: RmInitAdapter failed! (0x23:0xffff:" + n + ")";
    };
  }

  @Test
  void scanJudgesOneLookAndThisBootsLogAndLeavesNoRecord() {
    StandIn nvml = StandIn.withGpus(dir, 3).bridgedInPairs();
    Daemon never = Daemon.on(nvml);
    nvml.gpu(2).set("clock_reasons", 0x40);
    assertThat(succeeds(never.cliWithSources("scan")))
        .contains("3 of 3 GPUs healthy", shortId(nvml.gpu(2)) + ") is slowed down");

    nvml.gpu(2).set("remap_pending", 1);
    assertThat(never.cliWithSources("scan").status()).isEqualTo(1);

    never.host().logsXid(nvml.gpu(0).address(), 79, "GPU has fallen off the bus.");
    Cli failed = never.cliWithSources("scan");
    assertThat(failed.status()).isEqualTo(2);
    assertThat(failed.out()).contains("2 fenced", "Xid 79", "Next: reboot");

    never.host().reboot();
    nvml.init().returns(9);
    assertThat(never.cliWithSources("scan", "--json").status()).isEqualTo(3);
    assertThat(never.stateDir()).doesNotExist();
  }
}
