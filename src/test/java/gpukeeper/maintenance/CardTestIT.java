package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.maintenance.Bench.exits;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;

import com.google.gson.JsonObject;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.host.ProcessTable;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What surrounds any test: the refusals, the hold, the watch and the record. */
@Tag("long")
class CardTestIT {
  private static final int POWER_CAP = 0x4;
  private static final int POWER_BRAKE = 0x80;

  @TempDir Path dir;

  private Bench pausing() {
    Bench node = new Bench(dir, StandIn.withGpus(dir, 2));
    return node.testCommand(node.pause);
  }

  @Test
  void aFailureFencesTheCardUntilAPass() {
    try (Bench node = pausing().testCommand("printf 'GPU 0: \\033[31mFAULTY'; exit 1").start()) {
      Cli failed = node.run("test", "0", "--json");
      exits(2, failed);
      JsonObject answer = failed.json().getAsJsonObject();
      assertThat(answer.get("outcome").getAsString()).isEqualTo("failed");
      assertThat(answer.get("built_in").getAsBoolean()).isFalse();
      assertThat(answer.get("problems").getAsString())
          .isEqualTo("sh exited 1 (GPU 0:  [31mFAULTY).");
      assertThat(failed.err()).isEmpty();
      assertThat(node.codes(node.gpu)).containsExactly("test-failed");

      node.daemon.env("GPUKEEPER_TEST_COMMAND", "no-such-burn");
      assertThat(exits(3, node.run("test", "0"))).contains("no-such-burn", "stays fenced");
      exits(3, node.run("test", "0"));
      assertThat(node.records("test")).hasSize(2);

      node.testCommand("true");
      exits(0, node.run("test", "0"));
      assertThat(fenced(node.daemon)).isEmpty();
      assertThat(exits(0, node.run("history")))
          .contains("test: failed", "test: not-run", "test: passed")
          .doesNotContain("hold");
      assertThat(exits(0, node.run("history", "--all"))).contains("hold-ended");
    }
  }

  @Test
  void aCommandThatDoesNotEndFailsTheCard() {
    try (Bench node = pausing().start()) {
      node.daemon.env("GPUKEEPER_TEST_GRACE", "1s");
      assertThat(exits(2, node.run("test", "0", "--duration", "1s")))
          .contains("did not end within 2 s");
    }
  }

  @Test
  void itRefusesACardThatIsNotFree() {
    try (Bench node = pausing().start()) {
      node.startJob(12, 1);
      assertThat(exits(3, node.run("test", "1"))).contains("job 12 holds it");

      StandInProcess process = node.gpu.runs(4242);
      assertThat(exits(3, node.run("test", "0"))).contains("process 4242 uses it");
      node.gpu.call("ComputeRunningProcesses_v3").returns(4);
      assertThat(exits(3, node.run("test", "0"))).contains("does not say whether a process");
      process.exits();

      exits(0, node.daemon.cli("detach"));
      assertThat(exits(3, node.run("test", node.gpu.uuid()))).contains("gpukeeper attach");
      exits(0, node.daemon.cli("attach"));

      node.gpu.fallsOffTheBus();
      eventually(() -> assertThat(fenced(node.daemon)).contains(node.gpu.uuid()));
      assertThat(exits(3, node.run("test", "0"))).contains("does not answer");
      exits(64, node.run("test", "0", "--duration", "60"));
      assertThat(node.records("test")).isEmpty();
      assertThat(node.records("hold")).isEmpty();
    }
  }

  @Test
  void theCardIsHeldMeanwhileAndThePowerCapIsNoFault() {
    try (Bench node = pausing().start()) {
      Bench.Running test = node.runToPause("test", "0");
      assertThat(fenced(node.daemon)).containsExactly(node.gpu.uuid());
      node.gpu.set("clock_reasons", POWER_CAP);
      assertThat(exits(3, node.run("test", "0"))).contains("another test or reset has it");
      assertThat(exits(3, node.run("reset", "0"))).contains("another test or reset has it");
      node.nvml.gpu(1).raisesXid(13);
      assertThat(node.codes(node.gpu)).containsExactly("held");

      node.letGo();
      exits(0, test.end());
      assertThat(fenced(node.daemon)).isEmpty();
    }
  }

  @Test
  void anyXidEccErrorOrSlowdownFailsIt() {
    try (Bench node = pausing().start()) {
      Bench.Running test = node.runToPause("test", "0");
      node.gpu.raisesXid(13);
      assertThat(exits(2, test.end())).contains("It raised Xid 13.");

      test = node.runToPause("test", "0");
      node.gpu.set("ecc_corrected", 0, 1);
      node.letGo();
      assertThat(exits(2, test.end())).contains("It had 1 corrected ECC error.");

      test = node.runToPause("test", "0");
      node.gpu.set("clock_reasons", POWER_BRAKE);
      eventually(
          () ->
              assertThat(node.daemon.gpu(node.gpu.uuid()).getAsJsonObject("readings").toString())
                  .containsPattern("seconds_total.power_brake\":(0\\.0*)?[1-9]"));
      node.gpu.set("clock_reasons", 0);
      node.letGo();
      assertThat(exits(2, test.end())).contains("slowed down by the power brake");

      // What went before is not held against the next test.
      exits(0, node.testCommand("true").run("test", "0"));

      test = node.testCommand(node.pause).runToPause("test", "0");
      node.gpu.fallsOffTheBus();
      exits(2, test.end());
    }
  }

  @Test
  void aReleaseAJobOrAStrangerEndsItWithNoVerdict() {
    try (Bench node = pausing().start()) {
      Bench.Running test = node.runToPause("test", "0");
      long command = node.pausedPid();
      exits(0, node.daemon.cli("release", "0"));
      assertThat(exits(3, test.end())).contains("An operator released GPU 0");
      assertThat(ProcessHandle.of(command)).isEmpty();

      test = node.runToPause("test", "1");
      node.nvml.gpu(1).runs(4242);
      node.nvml.gpu(1).raisesXid(31);
      assertThat(exits(3, test.end())).contains("process 4242 uses it");

      test = node.runToPause("test", "0");
      node.startJob(7, 0);
      assertThat(exits(3, test.end())).contains("job 7 holds it");
      assertThat(node.records("test")).isEmpty();
      assertThat(fenced(node.daemon)).isEmpty();
    }
  }

  @Test
  void aSignalEndsTheHoldAndTheNextRunEndsThatOfAKill() {
    try (Bench node = pausing().start()) {
      Bench.Running test = node.runToPause("test", "0");
      long command = node.pausedPid();
      test.process().toHandle().destroy();
      assertThat(test.end().status()).isIn(3, 143);
      assertThat(ProcessHandle.of(command)).isEmpty();
      assertThat(fenced(node.daemon)).isEmpty();

      test = node.runToPause("test", "0");
      test.process().toHandle().destroyForcibly();
      test.end();
      assertThat(node.codes(node.gpu)).containsExactly("held");
      List<LedgerRecord> holds = node.records("hold");
      assertThat(Duration.between(holds.get(1).time(), holds.get(1).until()))
          .isBetween(Duration.ofMinutes(35), Duration.ofMinutes(36));
      assertThat(node.records("test")).isEmpty();

      exits(0, node.testCommand("true").run("test", "0"));
      assertThat(fenced(node.daemon)).isEmpty();
    }
  }

  @Test
  void whatTheCommandHasStartedEndsWithAKilledTest() {
    try (Bench node = pausing().start()) {
      node.testCommand("timeout 100 sh -c '" + node.pause + "' & wait");
      for (boolean gently : List.of(true, false)) {
        Bench.Running test = node.runToPause("test", "0");
        long load = node.pausedPid();
        ProcessHandle command = test.process().toHandle();
        assertThat(gently ? command.destroy() : command.destroyForcibly()).isTrue();
        test.end();
        eventually(
            () ->
                assertThat(new ProcessTable(Path.of("/")).search(it -> it.pid() == load))
                    .isEmpty());
      }
    }
  }

  @Test
  void aTestThatTheDaemonDidNotWatchIsNoPass() {
    try (Bench node = pausing().start()) {
      Bench.Running test = node.runToPause("test", "0");
      signal(node, "STOP");
      try {
        node.letGo();
        assertThat(exits(3, test.end())).contains("did not watch");
      } finally {
        signal(node, "CONT");
      }
      assertThat(node.records("test")).isEmpty();
    }
  }

  /** The note that no daemon ran comes just before the record. */
  @Test
  void aPassThatTheDaemonIsSlowToReadIsToldAsAPass() {
    try (Bench node = pausing().start()) {
      node.daemon.terminate();
      node.daemon.config("{test: {command: 'true'}, ipmi: {enabled: false}}");
      List<String> notes = new ArrayList<>();
      Consumer<String> stall =
          note -> {
            if (notes.isEmpty()) {
              signal(node.start(), "STOP");
            }
            notes.add(note);
          };
      try {
        Duration length = Duration.ofSeconds(1);
        JobFence fence = mock(JobFence.class);
        assertThat(
                CardTest.run(node.installation(), node.gpu.uuid(), length, fence, step -> {}, stall)
                    .result()
                    .outcome())
            .isEqualTo(Outcome.PASSED);
      } finally {
        signal(node, "CONT");
      }
      assertThat(notes.get(1)).contains("The record is in the ledger");
      assertThat(node.records("test")).singleElement().matches(LedgerRecord::isPassedTest);
    }
  }

  private static void signal(Bench node, String name) {
    exits(0, Cli.run(new ProcessBuilder("sh", "-c", "kill -" + name + " " + node.daemon.pid())));
  }

  @Test
  void aRestartOfTheDaemonIsNoFaultOfTheCard() {
    try (Bench node = pausing().start()) {
      Bench.Running test = node.runToPause("test", "0");
      node.daemon.restart();
      assertThat(node.codes(node.gpu)).contains("held");
      node.letGo();
      exits(0, test.end());
    }
  }

  @Test
  void withNoDaemonItLooksBeforeAndAfter() {
    try (Bench node = pausing()) {
      node.daemon.host().logsXid(node.gpu.address(), 31, "an earlier job's bad address");
      Bench.Running test = node.runToPause("test", "0");
      node.letGo();
      assertThat(exits(0, test.end())).contains("No daemon ran");

      test = node.runToPause("test", "0");
      node.daemon.host().logsXid(node.gpu.address(), 13, "Graphics Exception");
      node.letGo();
      assertThat(exits(2, test.end())).contains("It raised Xid 13.").doesNotContain("Xid 31");
      assertThat(node.start().codes(node.gpu)).containsExactly("test-failed");
    }
  }

  @Test
  void theDemoIsNeitherTestedNorReset() throws Exception {
    Path ran = dir.resolve("ran");
    Path smi = Files.createDirectory(dir.resolve("bin")).resolve("nvidia-smi");
    assertThat(Files.writeString(smi, "#!/bin/sh\n>" + ran).toFile().setExecutable(true)).isTrue();
    try (Daemon demo = Daemon.demo(dir).env("GPUKEEPER_TEST_COMMAND", smi.toString()).start()) {
      demo.env("PATH", smi.getParent() + ":" + System.getenv("PATH"));
      assertThat(exits(3, demo.cli("test", "0"))).contains("simulated");
      assertThat(exits(3, demo.cli("reset", "0"))).contains("simulated");
      assertThat(ran).doesNotExist();
    }
  }
}
