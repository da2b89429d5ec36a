package gpukeeper.enforce.heal;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.heal.HealRecord.Stage;
import gpukeeper.enforce.heal.Ladder.Due;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.util.Clock;
import gpukeeper.util.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** One reboot or power cycle of an empty node. */
record TakeDown(Healer site, NodeVerdicts verdicts, Journal journal, Due due) {
  private static final Duration POWER_CYCLE_DEADLINE = Duration.ofMinutes(1);
  private static final Duration EVIDENCE_LASTS = Duration.ofHours(1);

  boolean hasEvidence() {
    Instant now = site.clock().instant();
    return journal.entries().stream()
        .filter(it -> Healer.EVIDENCE.equals(it.code()) && it.boot().equals(verdicts.boot()))
        .anyMatch(it -> Clock.areWithin(EVIDENCE_LASTS, it.time(), now));
  }

  /**
   * All is written down first, since the machine may be gone before the command returns.
   *
   * @return false if the node did not stay empty
   */
  boolean run(HealRecord record) {
    Instant now = site.clock().instant();
    HealRecord paid =
        (due.paid() ? record.paidAt(now) : record.paying(now))
            .planning(due.cards(), due.remedy(), verdicts.boot(), now);
    site.file().save(paid, site.actions());
    boolean ofNode = due.cards().contains(LedgerRecord.NODE);
    List<String> story = new ArrayList<>();
    verdicts.failure().filter(why -> ofNode).ifPresent(story::add);
    for (GpuVerdict gpu : verdicts.gpus()) {
      boolean failed = due.cards().contains(gpu.id());
      if (failed) {
        story.add(gpu.whyFenced());
      }
      if ((failed || ofNode) && !site.actions().dryRun()) {
        site.care().awaitTest(gpu.id(), "after " + Rung.name(due.remedy()));
      }
    }
    journal.record(LedgerRecord.NODE, code(), String.join("; ", story));
    // Seconds lie between the first look and a step that cannot be taken back.
    if (!site.fence().look(verdicts, site.actions()).empty()) {
      return false;
    }
    Stage stage = Stage.ASKED;
    if (due.remedy() == Remedy.REBOOT) {
      site.fence().reboot(verdicts, site.actions());
    } else {
      stage = cyclePower();
    }
    site.file().save(paid.reached(due.remedy(), stage, now), site.actions());
    return true;
  }

  private Stage cyclePower() {
    Instant deadline = site.clock().instant().plus(POWER_CYCLE_DEADLINE);
    try {
      String remedy = "Check " + site.scheduler() + ".power-cycle-command.";
      site.actions().change(site.fence().healPolicy().powerCycle(), POWER_CYCLE_DEADLINE, remedy);
      return Stage.ASKED;
    } catch (EnforceException e) {
      journal.record(LedgerRecord.NODE, code() + "-failed", String.valueOf(e.getMessage()));
      // A BMC that is too slow to answer may still cut the power.
      return site.clock().instant().isBefore(deadline) ? Stage.FAILED : Stage.ASKED;
    }
  }

  private String code() {
    return site.scheduler() + "-" + Text.word(due.remedy());
  }
}
