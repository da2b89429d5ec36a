package gpukeeper.installation;

import gpukeeper.api.Report;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.LedgerRecord;
import gpukeeper.ledger.Ledger;
import gpukeeper.ledger.StatePointer;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** An operator's change, which goes only into the daemon's ledger and must be seen to arrive. */
public final class LedgerChange {
  /** The daemon looks at the ledger once a second. */
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  public final LedgerClient ledger;

  private final Installation installation;

  /** Fails if the folder is not the one that the daemon reads, or read last in this boot. */
  public LedgerChange(Installation installation, Consumer<String> warn) {
    this.installation = installation;
    this.ledger = new LedgerClient(installation, warn);
    boolean runs = installation.daemonRuns();
    StatePointer daemon = pointer().orElse(null);
    if (daemon == null && runs) {
      throw new Failure(
          "The daemon on "
              + installation.runFolder.path()
              + " does not say where its ledger is, so nothing was changed. See its log, or restart"
              + " it.");
    }
    if (daemon != null && !daemon.isTo(ledger.folder) && (runs || looksMistyped(daemon))) {
      String elsewhere =
          "The daemon on %s keeps its state in %s and not in %s, so nothing was changed. Name its"
              + " --state-dir, or another daemon's --run-dir.";
      throw new Failure(
          Failure.USAGE,
          elsewhere.formatted(
              installation.runFolder.path(), Text.oneLine(daemon.folder(), 500), ledger.folder));
    }
  }

  private Optional<StatePointer> pointer() {
    return StatePointer.read(installation.runFolder.path());
  }

  private boolean looksMistyped(StatePointer stopped) {
    return !ledger.demo
        && SourceMode.ofSource(stopped.source()).isEmpty()
        && Ledger.existsIn(Path.of(stopped.folder()))
        && !Ledger.existsIn(ledger.folder);
  }

  /**
   * Writes the record, and fails unless a running daemon then reads it and {@code shows} it.
   *
   * @return the daemon's report; empty if none runs
   */
  public Optional<Report> make(
      LedgerRecord.Type type,
      @Nullable GpuRef card,
      @Nullable String code,
      String reason,
      Predicate<Report> shows) {
    return make(type, card, code, reason, UnaryOperator.identity(), shows);
  }

  /** {@code detail} adds what only this kind of record has. */
  public Optional<Report> make(
      LedgerRecord.Type type,
      @Nullable GpuRef card,
      @Nullable String code,
      String reason,
      UnaryOperator<LedgerRecord> detail,
      Predicate<Report> shows) {
    LedgerRecord entry = ledger.add(type, card, code, reason, detail);
    Threads.await(
        () -> !installation.daemonRuns() || report(entry, shows).isPresent(),
        Duration.ofMillis(50),
        PATIENCE);
    Optional<Report> report = report(entry, shows);
    if (report.isEmpty() && installation.daemonRuns()) {
      String unseen =
          "The record is in the ledger in %s, but after %s the daemon's verdicts do not show it."
              + " See `gpukeeper status` and the daemon's log.";
      throw new Failure(unseen.formatted(ledger.folder, Text.span(PATIENCE)));
    }
    return report;
  }

  private Optional<Report> report(LedgerRecord entry, Predicate<Report> shows) {
    return pointer()
        .filter(daemon -> daemon.commands().contains(entry.time()))
        .flatMap(read -> ledger.daemon.ifRunning())
        .filter(shows);
  }
}
