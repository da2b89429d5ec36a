package gpukeeper.enforce.heal;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Cause;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.heal.Ladder.Due;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.TestRules;
import gpukeeper.health.verdict.Fence;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One pass, the same under every scheduler: it decides the next step, has the scheduler fence and
 * drain for it, and then reboots the node or names the {@link Task}s that are ready.
 */
final class HealingPass {
  /** How long a node keeps its turn after a remedy, to come back and be tested. */
  private static final Duration PROVING_TAKES = Duration.ofMinutes(30);

  private final Healer site;
  private final NodeVerdicts verdicts;
  private final Journal journal;
  private final Actions actions;
  private final SchedulerFence fence;
  private final HealPolicy policy;
  private final Map<String, List<String>> resetGroups = new HashMap<>();
  private boolean hasTurn;

  HealingPass(Healer site, NodeVerdicts verdicts, Journal journal) {
    this.site = site;
    this.verdicts = site.brake().limit(verdicts, journal);
    this.journal = journal;
    actions = site.actions();
    fence = site.fence();
    policy = fence.healPolicy();
  }

  List<Task> run() {
    Standing standing = Standing.FREE;
    Set<String> testDue;
    Ladder ladder;
    try {
      testDue = testDue();
      if (!testDue.isEmpty() || mayHeal()) {
        standing = fence.look(verdicts, actions);
      }
      ladder = ladder(standing, testDue);
    } catch (EnforceException e) {
      // Whatever stops healing must not stop a fence.
      fence.enforce(verdicts, new Orders(cutsPower(), "", this::takeTurn), actions, journal);
      throw e;
    }
    Due due = ladder.due();
    boolean resets = due != null && due.remedy() == Remedy.RESET;
    Optional<String> barred = Optional.empty();
    if (due != null && standing.theirs() != null) {
      barred = Optional.of("the node is out of service for another reason");
    } else if (due != null && resets && due.cards().stream().allMatch(this::hasReleasedPeer)) {
      barred = Optional.of("the peer that must be reset with it was released");
    } else if (due != null && (!resets || needsTurnNow(due, standing))) {
      barred = takeTurn();
    }
    String advice =
        due != null && barred.isPresent()
            ? Rung.name(due.remedy()) + " waits, as " + barred.get()
            : ladder.advice();
    due = barred.isPresent() ? null : due;
    boolean drain = ladder.goingDown() || cutsPower() || (due != null && !resets);
    fence.enforce(verdicts, new Orders(drain, advice, this::takeTurn), actions, journal);

    boolean proving =
        (!testDue.isEmpty()
                || standing.theirs() != null
                || ladder.record().hasPlanned()
                || (!verdicts.allKnown() && verdicts.failure().isEmpty()))
            && ladder.record().triedWithin(PROVING_TAKES, site.clock().instant());
    if (!hasTurn && !drain && !ladder.settling() && !proving) {
      site.brake().endTurn();
    }
    if (due == null && (drain || testDue.isEmpty())) {
      return List.of();
    }
    standing = fence.look(verdicts, actions);
    if (due != null && !resets) {
      return takeDown(due, ladder.record(), standing);
    }
    return standing.rebooting() ? List.of() : ready(due, testDue, standing);
  }

  /** No job may start then, even if the fault has gone meanwhile. */
  private boolean cutsPower() {
    LedgerRecord.Stamp now = new LedgerRecord.Stamp(site.clock().instant(), verdicts.boot());
    return policy.enabled()
        && site.file().read().stream()
            .flatMap(record -> record.attempts().stream())
            .anyMatch(attempt -> Rung.cutsPower(attempt, now));
  }

  private boolean mayHeal() {
    return policy.enabled()
        && (policy.firstStep(verdicts.causes()) != Remedy.NOTHING
            || verdicts.fenced().stream()
                .anyMatch(gpu -> policy.firstStep(gpu.causes()) != Remedy.NOTHING));
  }

  /** A test proves nothing about a card whose fault still asks for a remedy. */
  private Set<String> testDue() {
    List<GpuVerdict> waiting =
        verdicts.gpus().stream()
            .filter(gpu -> gpu.has(Fence.AWAITING_TEST))
            .filter(gpu -> gpu.causes().stream().noneMatch(HealingPass::barsTest))
            .toList();
    Set<String> due = new LinkedHashSet<>();
    if (!waiting.isEmpty()) {
      LedgerState state = journal.state();
      waiting.stream()
          .map(GpuVerdict::id)
          .filter(id -> state.of(id).service.awaitedTest(true).isPresent())
          .filter(id -> !state.of(id).service.failsAsItIs(verdicts.boot()))
          .forEach(due::add);
    }
    return due;
  }

  private static boolean barsTest(Cause cause) {
    return cause.isLastingFence()
        || (cause.isFailure() && !cause.code().equals(TestRules.FAILED.code()));
  }

  private Ladder ladder(Standing standing, Set<String> testDue) {
    if (!policy.enabled()) {
      return Ladder.none(HealRecord.EMPTY, "");
    }
    Optional<HealRecord> saved = site.file().read();
    if (saved.isEmpty()) {
      String name = String.valueOf(site.file().path().getFileName());
      return Ladder.none(HealRecord.EMPTY, "no healing, as " + name + " is unreadable");
    }
    Ladder ladder =
        Ladder.of(policy, saved.get(), verdicts, standing, testDue, site.clock().instant());
    if (!ladder.record().equals(saved.get())) {
      site.file().save(ladder.record(), actions);
    }
    return ladder;
  }

  private Optional<String> takeTurn() {
    Optional<String> barred = hasTurn ? Optional.empty() : site.brake().takeTurn();
    hasTurn = barred.isEmpty();
    return barred;
  }

  /** A card that waits days for its job takes no turn, unless sound peers are emptied for it. */
  private boolean needsTurnNow(Due due, Standing standing) {
    return due.cards().stream()
        .map(this::resetGroup)
        .anyMatch(
            group ->
                group.stream().allMatch(card -> whyBusy(card, standing).isEmpty())
                    || group.stream().anyMatch(this::isFencedOnlyForUs));
  }

  /** An operator's release wins, so the peer is not fenced again for the same fault. */
  private boolean hasReleasedPeer(String card) {
    List<String> atWork =
        resetGroup(card).stream().filter(peer -> !isFenced(List.of(peer))).toList();
    if (atWork.isEmpty()) {
      return false;
    }
    LedgerState state = journal.state();
    long failedAt =
        state.of(card).openFaults(policy.rules().countingIn(verdicts.boot())).stream()
            .mapToLong(Filed::place)
            .max()
            .orElse(Long.MAX_VALUE);
    return atWork.stream().anyMatch(peer -> state.of(peer).releasedAt() > failedAt);
  }

  /** Each look loads the ledger, and may ask the driver. */
  private List<String> resetGroup(String card) {
    return resetGroups.computeIfAbsent(card, site.care()::resetGroup);
  }

  private boolean isFencedOnlyForUs(String card) {
    return verdicts.gpu(card).filter(gpu -> !gpu.failed() && !gpu.has(Fence.WITH_PEER)).isPresent();
  }

  private List<Task> ready(@Nullable Due resets, Set<String> testDue, Standing standing) {
    List<Task> tasks = new ArrayList<>();
    Set<String> reserved = new LinkedHashSet<>();
    for (String card : resets == null ? List.<String>of() : resets.cards()) {
      List<String> group = resetGroup(card);
      reserved.addAll(group);
      if (hasReleasedPeer(card)) {
        continue;
      }
      if (hasTurn && !isFenced(group)) {
        // The pass that follows has the scheduler empty them.
        group.stream()
            .filter(peer -> !isFenced(List.of(peer)))
            .forEach(peer -> awaitTest(peer, "it is reset with " + GpuRef.shortId(card)));
      } else if (areFree(group, standing, "reset") && hasTurn && standing.theirs() == null) {
        tasks.add(new Task.Reset(card));
      }
    }
    for (String card : testDue) {
      if (verdicts.failure().isEmpty()
          && !reserved.contains(card)
          && areFree(List.of(card), standing, "test")) {
        tasks.add(new Task.Test(card));
      }
    }
    return tasks;
  }

  private boolean isFenced(List<String> cards) {
    return cards.stream().allMatch(card -> verdicts.gpu(card).map(GpuVerdict::fenced).orElse(true));
  }

  private boolean areFree(List<String> cards, Standing standing, String step) {
    for (String card : cards) {
      Optional<String> why = whyBusy(card, standing);
      if (why.isPresent()) {
        actions.note("The %s waits for %s: %s.".formatted(step, GpuRef.shortId(card), why.get()));
        return false;
      }
    }
    return true;
  }

  private Optional<String> whyBusy(String card, Standing standing) {
    return standing.busy().contains(card)
        ? Optional.of("a job holds it")
        : site.care().whyBusy(card);
  }

  private void awaitTest(String card, String why) {
    if (!actions.dryRun()) {
      site.care().awaitTest(card, why);
    }
  }

  private List<Task> takeDown(Due due, HealRecord record, Standing standing) {
    if (!standing.empty() || standing.theirs() != null || standing.rebooting()) {
      return List.of();
    }
    if (verdicts.gpus().stream().anyMatch(gpu -> gpu.has(Fence.HELD))) {
      actions.note("The node goes down once the test or reset that was begun by hand has ended.");
      return List.of();
    }
    TakeDown step = new TakeDown(site, verdicts, journal, due);
    if (!step.hasEvidence()) {
      return List.of(new Task.CollectEvidence());
    }
    // A further pass tells the scheduler how it stands now.
    return step.run(record) && !actions.dryRun()
        ? new HealingPass(site, verdicts, journal).run()
        : List.of();
  }
}
