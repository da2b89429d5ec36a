package gpukeeper.enforce.heal;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.brake.Brake;
import gpukeeper.enforce.heal.HealRecord.Stage;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.ServiceHistory;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult;
import gpukeeper.installation.Installation;
import gpukeeper.maintenance.Busy;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Fences and heals one node.
 *
 * @param scheduler its name, with which its settings and the ledger's actions begin
 */
public record Healer(
    String scheduler,
    SchedulerFence fence,
    Brake brake,
    Care care,
    HealFile file,
    InstantSource clock,
    Actions actions) {
  static final String EVIDENCE = "bug-report";

  public static Healer of(
      String scheduler,
      SchedulerFence fence,
      Brake brake,
      Installation installation,
      Actions actions) {
    HealFile file = HealFile.of(installation, scheduler);
    return new Healer(
        scheduler, fence, brake, new NodeCare(installation), file, InstantSource.system(), actions);
  }

  /** Makes the scheduler agree, and returns what is ready to be done. One runs at a time. */
  public List<Task> pass(NodeVerdicts verdicts, Journal journal) {
    return new HealingPass(this, verdicts, journal).run();
  }

  /**
   * Takes a task of the last pass. Other passes may run meanwhile.
   *
   * @param alone runs a change of the heal file while no pass does
   * @return false if it got nowhere, so that trying again at once is in vain
   */
  public boolean take(Task task, String boot, Journal journal, Consumer<Runnable> alone) {
    try {
      if (task instanceof Task.Test test) {
        return test(test.card(), boot, journal);
      }
      if (task instanceof Task.Reset reset) {
        return reset(reset.card(), boot, alone);
      }
      String where = care.collectEvidence();
      actions.note(where);
      journal.record(LedgerRecord.NODE, EVIDENCE, where);
      return true;
    } catch (Busy busy) {
      actions.note("Could not " + task.words() + " now. " + busy.getMessage());
      return false;
    }
  }

  private boolean test(String card, String boot, Journal journal) {
    String name = GpuRef.shortId(card);
    actions.note("Testing " + name + ".");
    TestResult result = care.test(card);
    ServiceHistory service = journal.state().of(card).service;
    String why = service.lastTest().map(LedgerRecord::text).orElse("");
    actions.note(
        switch (result.outcome()) {
          case PASSED -> name + " passed its test.";
          case FAILED -> name + " failed its test. " + why;
          case NOT_RUN -> name + " could not be tested. " + why;
        });
    if (result.outcome() != TestResult.Outcome.NOT_RUN) {
      return true;
    }
    // A reboot ends a fault by itself. Only the gate keeps out a card that nothing here can test.
    boolean rebooted =
        service
            .awaitedBy(ServiceRecords.BY_HEALING)
            .map(Filed::entry)
            .filter(wait -> !wait.boot().equals(boot))
            .isPresent();
    if (rebooted && result.builtIn()) {
      care.waiveTest(card, "The reboot is taken as enough, since the test could not be run");
    }
    return rebooted && result.builtIn();
  }

  private boolean reset(String card, String boot, Consumer<Runnable> alone) {
    Optional<HealRecord> before = file.read();
    if (before.isEmpty()) {
      return false;
    }
    Instant now = clock.instant();
    HealRecord paid = before.get().paying(now).planning(List.of(card), Remedy.RESET, boot, now);
    for (String member : care.resetGroup(card)) {
      care.awaitTest(member, "after a reset");
    }
    alone.accept(() -> file.save(paid, actions));
    actions.note("Resetting " + GpuRef.shortId(card) + ".");
    Optional<String> failure;
    try {
      failure = care.reset(card);
    } catch (Busy notTried) {
      alone.accept(() -> file.save(before.get(), actions));
      throw notTried;
    }
    Stage stage = failure.isEmpty() ? Stage.ASKED : Stage.FAILED;
    alone.accept(
        () ->
            file.read()
                .ifPresent(
                    record ->
                        file.save(record.reached(Remedy.RESET, stage, clock.instant()), actions)));
    failure.ifPresent(why -> actions.note("The reset failed. " + why));
    return true;
  }
}
