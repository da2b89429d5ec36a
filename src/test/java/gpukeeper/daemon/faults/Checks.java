package gpukeeper.daemon.faults;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.LedgerRecord;
import gpukeeper.ledger.Ledger;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** What the tests of faults ask of a daemon. */
public final class Checks {
  private Checks() {}

  public static void eventually(ThrowingRunnable assertion) {
    Awaitility.await()
        .dontCatchUncaughtExceptions()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .atMost(Duration.ofSeconds(40))
        .untilAsserted(assertion);
  }

  public static String healthOf(Daemon daemon, StandInGpu gpu) {
    return daemon.gpu(gpu.uuid()).get("health").getAsString();
  }

  static String reasons(Daemon daemon, StandInGpu gpu) {
    return daemon.gpu(gpu.uuid()).get("reasons").toString();
  }

  /** The ids of the fenced cards. */
  public static List<String> fenced(Daemon daemon) {
    return daemon.gpus().stream()
        .filter(gpu -> gpu.get("fenced").getAsBoolean())
        .map(gpu -> gpu.get("id").getAsString())
        .toList();
  }

  public static String shortId(StandInGpu gpu) {
    return gpu.uuid().substring(0, 12);
  }

  /** The standard output of a command that must succeed. */
  public static String succeeds(Cli command) {
    assertThat(command.status()).as("%s", command).isZero();
    return command.out();
  }

  public static Path ledger(Daemon daemon) {
    return daemon.stateDir().resolve("ledger.jsonl");
  }

  public static List<LedgerRecord> faultsInLedger(Daemon daemon) throws IOException {
    return new Ledger(daemon.stateDir())
        .load().stream().filter(entry -> entry.type() == LedgerRecord.Type.FAULT).toList();
  }
}
