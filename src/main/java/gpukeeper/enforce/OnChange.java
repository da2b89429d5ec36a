package gpukeeper.enforce;

import gpukeeper.api.Report;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.verdict.Finding;
import gpukeeper.host.Session;
import gpukeeper.installation.Installation;
import gpukeeper.util.FolderLock;
import gpukeeper.util.Json;
import gpukeeper.util.Program;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Tells the site's own command when the verdicts have changed. */
public final class OnChange {
  private static final String KEY = EnforceSettings.ON_CHANGE.key();
  private static final Duration LOCK_PATIENCE = Duration.ofSeconds(2);

  private final Installation installation;
  private final Actions actions;
  private final List<String> command;
  private final Supplier<Report> reports;

  private OnChange(
      Installation installation, Actions actions, List<String> command, Supplier<Report> reports) {
    this.reports = reports;
    this.installation = installation;
    this.actions = actions;
    this.command = command;
  }

  /** Follows every pass, also one that failed, outside its lock. It throws nothing. */
  public static void tell(Installation installation, Actions actions) {
    tell(installation, actions, Enforcer.daemonOrScan(installation));
  }

  public static void tell(Installation installation, Actions actions, Supplier<Report> reports) {
    Optional<List<String>> command = installation.settings.given(EnforceSettings.ON_CHANGE);
    try {
      if (command.isPresent()) {
        new OnChange(installation, actions, command.get(), reports).tellAlone();
      }
    } catch (IOException e) {
      actions.note(KEY + ": " + SafeFiles.explain(e) + ". Run enforce as root, or free space.");
    } catch (RuntimeException e) {
      actions.note(KEY + ": " + e.getMessage());
    }
  }

  private void tellAlone() throws IOException {
    if (actions.dryRun()) {
      tellIfChanged();
      return;
    }
    Path file = Path.of(EnforceSettings.lockFile(installation) + ".on-change");
    try (FolderLock lock = FolderLock.take(file, LOCK_PATIENCE).orElse(null)) {
      if (lock == null) {
        actions.note("Another enforce is running " + KEY + ", so any news waits for a later pass.");
      } else {
        tellIfChanged();
      }
    }
  }

  private void tellIfChanged() throws IOException {
    Report report = reports.get();
    if (!report.ready()) {
      return;
    }
    if (!Enforcer.mayActOn(report, installation, actions)) {
      actions.note(KEY + " is not run for GPUs that are not real, unless --demo is given.");
      return;
    }
    NodeVerdicts verdicts = NodeVerdicts.of(report);
    Told.Store store =
        new Told.Store(
            installation.recordsFolder(installation.inDemo()), installation.runFolder.path());
    Told told = store.read();
    Findings now = Findings.of(verdicts, told.findings(), mayLackSome(verdicts));
    if (now.equals(told.findings())) {
      if (told.offer() != null && !actions.dryRun()) {
        store.save(Told.of(now));
      }
      return;
    }
    Optional<Duration> wait = told.waitBefore(now, Instant.now());
    if (wait.isPresent()) {
      actions.note(KEY + " has failed, and is tried again in " + Text.span(wait.get()) + ".");
      return;
    }
    ChangeMessage message = ChangeMessage.of(report, verdicts, now.since(told.findings()));
    Told offered = told.offering(now, Instant.now());
    // Its arguments may hold a token, so no log gets them.
    actions.call(
        command.get(0) + " (" + KEY + "), for " + message.summary(),
        () -> offer(message, store, offered, verdicts));
  }

  private boolean mayLackSome(NodeVerdicts verdicts) {
    return verdicts.causes().stream().anyMatch(it -> it.code().equals(Finding.LEDGER_UNREADABLE))
        || Enforcer.scanMayLackSome(installation);
  }

  /** The try is written down first, so that a command that kills us is not run at every pass. */
  private void offer(ChangeMessage message, Told.Store store, Told offered, NodeVerdicts verdicts) {
    store.save(offered);
    Journal journal = new LedgerJournal(installation, verdicts, false);
    Optional<String> failure = run(message);
    if (failure.isEmpty()) {
      store.save(offered.accepted());
      journal.record(LedgerRecord.NODE, "on-change", message.summary());
      return;
    }
    actions.note(KEY + " failed: " + failure.get() + ". A later pass offers it the change again.");
    if (offered.isFirstTry()) {
      journal.record(LedgerRecord.NODE, "on-change-failed", failure.get());
    }
  }

  /** Returns why it failed. */
  private Optional<String> run(ChangeMessage message) {
    String name = command.get(0);
    Optional<Path> program = Program.onPath(name);
    if (program.isEmpty()) {
      return Optional.of(name + " is not on PATH, nor the full path of an executable file");
    }
    List<String> words = new ArrayList<>(command);
    words.set(0, program.get().toString());
    Duration deadline = installation.settings.get(EnforceSettings.ON_CHANGE_DEADLINE);
    Program.Result result;
    try {
      // Unlike a pipe, a file never holds us up for a command that does not read it.
      Path input = Files.createTempFile("gpukeeper-on-change-", ".json");
      try {
        Files.writeString(input, Json.whole(message) + "\n");
        result = Session.run(new ProcessBuilder(words).redirectInput(input.toFile()), deadline);
      } finally {
        Files.deleteIfExists(input);
      }
    } catch (IOException e) {
      return Optional.of(SafeFiles.explain(e));
    }
    if (result.exitCode() == 0) {
      return Optional.empty();
    }
    String said = Text.oneLine(result.errors() + " " + result.output(), 400);
    if (!said.isEmpty()) {
      actions.note(name + " said: " + said);
    }
    return Optional.of(
        result.timedOut()
            ? name + " was killed at its deadline of " + Text.span(deadline)
            : name + " exited " + result.exitCode());
  }
}
