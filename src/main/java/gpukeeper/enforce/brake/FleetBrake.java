package gpukeeper.enforce.brake;

import gpukeeper.api.DaemonClient;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Cause;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.brake.Admission.Answer;
import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.enforce.brake.OwnClaims.Entry;
import gpukeeper.health.BrakeRecords;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.verdict.Fence;
import gpukeeper.health.verdict.RuleFences;
import gpukeeper.installation.Installation;
import gpukeeper.util.Clock;
import gpukeeper.util.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.Consumer;

/** The brake of a node that is in a cluster. */
public final class FleetBrake implements Brake {
  /** The timer's period. An eviction takes a moment, so a shorter turn would brake nothing. */
  static final Duration SHORTEST_TURN = Duration.ofMinutes(1);

  private static final Duration STEPPING_BACK_TAKES = Duration.ofMillis(500);
  private static final Duration DAEMON_FOLLOWS = Duration.ofSeconds(5);

  private final Admission admission;
  private final Actions actions;
  private final Consumer<Boolean> awaitDaemon;

  /** {@code awaitDaemon} returns when its verdicts withhold the fences, or no longer do. */
  FleetBrake(Admission admission, Actions actions, Consumer<Boolean> awaitDaemon) {
    this.admission = admission;
    this.actions = actions;
    this.awaitDaemon = awaitDaemon;
  }

  public static Brake of(Installation installation, Fleet fleet, Actions actions) {
    Path file = installation.recordsFolder(installation.inDemo()).resolve(ClaimFile.NAME);
    DaemonClient daemon = new DaemonClient(installation.runFolder);
    return new FleetBrake(
        new Admission(
            fleet,
            new ClaimFile(file, actions.dryRun()),
            InstantSource.system(),
            () -> Threads.pause(STEPPING_BACK_TAKES),
            actions.dryRun()),
        actions,
        withheld -> daemon.await(node -> node.withholdsFences() == withheld, DAEMON_FOLLOWS));
  }

  @Override
  public NodeVerdicts limit(NodeVerdicts verdicts, Journal journal) {
    if (verdicts.byRule().isEmpty()) {
      withoutRuleFences(verdicts);
      return verdicts;
    }
    boolean before = verdicts.byRule().withheld();
    boolean withheld = before;
    try {
      withheld = !mayFence(verdicts, journal);
    } catch (EnforceException e) {
      // A new fence goes up and is counted later. An outage must not place the withheld ones.
      actions.note("The brake cannot count this node's fences. " + e.getMessage());
    }
    if (withheld != before) {
      try {
        String why = withheld ? "Rules fence half of the GPU nodes" : "The brake has room";
        journal.record(
            LedgerRecord.NODE, withheld ? BrakeRecords.WITHHELD : BrakeRecords.ALLOWED, why);
      } catch (EnforceException e) {
        // The scheduler's guards go by the daemon, which only the ledger can tell.
        actions.note("The brake withholds nothing. " + e.getMessage());
        return verdicts.withholding(false);
      }
      if (!actions.dryRun()) {
        awaitDaemon.accept(withheld);
      }
    }
    if (withheld) {
      actions.note(
          "The brake withholds this node's fences by rule, as rules fence half of the GPU nodes."
              + " See `gpukeeper fleet`.");
    }
    return verdicts.withholding(withheld);
  }

  private boolean mayFence(NodeVerdicts verdicts, Journal journal) {
    Optional<Entry> own = admission.own().get(Claim.RULE_FENCE);
    boolean unasked = own.isEmpty() && !verdicts.byRule().withheld();
    if (own.filter(Entry::granted).isPresent()
        || (unasked && StandingFences.any(verdicts.byRule(), journal.entries()))) {
      keepCounted();
      return true;
    }
    if (unasked) {
      // A fence that goes up while the cluster cannot be asked is not yet one that stands.
      admission.note(Claim.RULE_FENCE, false);
    }
    return admission.ask(Claim.RULE_FENCE) == Answer.GRANTED;
  }

  private void withoutRuleFences(NodeVerdicts verdicts) {
    if (admission.own().get(Claim.RULE_FENCE).isEmpty()) {
      return;
    }
    // Else each card that healing works on in vain would make room for one more fence.
    if (admission.isGranted(Claim.RULE_FENCE)
        && verdicts.gpus().stream().anyMatch(FleetBrake::isBeingProved)) {
      keepCounted();
    } else if (verdicts.allKnown() || verdicts.failure().isPresent()) {
      giveUp(Claim.RULE_FENCE);
    }
  }

  private static boolean isBeingProved(GpuVerdict gpu) {
    return (gpu.has(Fence.HELD) || gpu.has(Fence.AWAITING_TEST))
        && gpu.causes().stream().noneMatch(Cause::isLastingFence)
        && gpu.causes().stream()
            .filter(Cause::isFailure)
            .allMatch(cause -> RuleFences.isByRule(cause.code()));
  }

  private void keepCounted() {
    try {
      admission.keep(Claim.RULE_FENCE);
    } catch (EnforceException e) {
      actions.note("The brake cannot count this node's fences. " + e.getMessage());
    }
  }

  @Override
  public Optional<String> takeTurn() {
    try {
      return switch (admission.ask(Claim.TURN)) {
        case GRANTED -> Optional.empty();
        case FULL -> Optional.of("other nodes have the brake's turns");
        case PAUSED -> Optional.of("the fleet is paused");
      };
    } catch (EnforceException e) {
      actions.note("The brake gives no turn. " + e.getMessage());
      return Optional.of("the brake cannot count the cluster's turns");
    }
  }

  @Override
  public void endTurn() {
    admission
        .own()
        .get(Claim.TURN)
        .filter(turn -> !turn.granted() || !isFresh(turn))
        .ifPresent(turn -> giveUp(Claim.TURN));
  }

  private boolean isFresh(Entry turn) {
    return Clock.areWithin(SHORTEST_TURN, turn.since(), admission.clock().instant());
  }

  private void giveUp(Claim claim) {
    try {
      admission.giveUp(claim);
    } catch (EnforceException e) {
      actions.note("The brake counts this node until a later pass. " + e.getMessage());
    }
  }
}
