package gpukeeper.health.verdict;

import gpukeeper.health.BrakeRecords;
import gpukeeper.health.Card;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.detect.LedgerTransaction;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Tells the fences that only a rule asks for, which the brake may withhold, from all others. */
public final class RuleFences {
  /** The node's faults that stop work which is under way on any card. */
  public static final Set<String> OF_EVERY_CARD =
      Set.of("driver-silent", "node-reboot-required", "nvswitch-fatal", "fabric-failed");

  /** With those, the faults that are no judgement of ours: the card or driver does not work. */
  static final Set<String> NOT_WORKING =
      Set.of(
          "lost",
          "off-the-bus",
          "xid-79",
          "missing",
          "silent",
          "init-failed",
          "power-cable",
          "no-interrupts",
          "support-dropped",
          "fabric-refused",
          "library-crash",
          "reset-required",
          "reboot-required",
          "drain-and-reset",
          "no-driver",
          "driver-mismatch",
          "test-failed");

  private static final String WITHHELD =
      "The brake withholds %s, as rules fence half of the cluster's GPU nodes";
  private static final String NEXT = "Next: see `gpukeeper fleet`, and whether the rule is right.";

  private final LedgerTransaction view;
  private final Fences fences;
  private final Optional<LedgerRecord> withholding;

  RuleFences(LedgerTransaction view, List<Card> cards, Fences fences) {
    this.view = view;
    this.fences = fences;
    withholding =
        view.history(Card.NODE)
            .withholdingIn(view.stamp.boot())
            .filter(
                record ->
                    Stream.concat(Stream.of(Card.NODE), cards.stream())
                        .flatMap(this::ruleCauses)
                        .anyMatch(cause -> cause.place() < record.place()))
            .map(Filed::entry);
  }

  /** Whether a failure with this code is a rule's judgement of something that still answers. */
  public static boolean isByRule(String code) {
    return !NOT_WORKING.contains(code) && !OF_EVERY_CARD.contains(code);
  }

  Verdict ofGpu(Card card, Verdict verdict) {
    if (!verdict.fenced() || !onlyRulesFence(card)) {
      return verdict;
    }
    String meaning = WITHHELD.formatted("its fence");
    return verdict.byRule(
        withholding.map(
            it -> new Fence(BrakeRecords.WITHHELD, meaning, "", Remedy.NOTHING, "", it.time())));
  }

  /** The node's word that something of it is not fenced which would be. */
  Optional<Finding> ofNode(List<Card> cards) {
    boolean any =
        withholding.isPresent()
            && (ruleCauses(Card.NODE).findAny().isPresent()
                || cards.stream()
                    .anyMatch(it -> ruleCauses(it).findAny().isPresent() && onlyRulesFence(it)));
    String meaning = WITHHELD.formatted("this node's fences by rule");
    return withholding
        .filter(it -> any)
        .map(
            it ->
                new Finding(
                    BrakeRecords.WITHHELD,
                    Health.HEALTHY,
                    meaning,
                    "",
                    Remedy.NOTHING,
                    NEXT,
                    it.time()));
  }

  private boolean onlyRulesFence(Card card) {
    GpuHistory history = view.history(card);
    return !mustStayOut(card)
        && history.service.hold(view.stamp).isEmpty()
        && history.service.awaitedBy(ServiceRecords.BY_HEALING).isEmpty()
        && !view.isDrained(card)
        && !fences.mayBeLost(card)
        && fences.takenAlongBy(card).noneMatch(this::mustStayOut);
  }

  private boolean mustStayOut(Card card) {
    GpuHistory history = view.history(card);
    return history.quarantine().isPresent()
        || history.repeatOffence().isPresent()
        || !failures(view.openFiled(card).stream()).allMatch(RuleFences::isByRule)
        || (gateWait(card).isPresent() && !waitFollowsRules(card));
  }

  /** Not so for a new card in a failed one's slot, which has no fault of its own. */
  private boolean waitFollowsRules(Card card) {
    List<Filed> unproved = failures(view.history(card).faultsSinceProof()).toList();
    return !unproved.isEmpty() && unproved.stream().allMatch(RuleFences::isByRule);
  }

  private Stream<Filed> ruleCauses(Card card) {
    return Stream.concat(
        failures(view.openFiled(card).stream()).filter(RuleFences::isByRule),
        gateWait(card).filter(wait -> waitFollowsRules(card)).stream());
  }

  private Optional<Filed> gateWait(Card card) {
    return view.history(card).service.gateWait(view.policy.gate());
  }

  private Stream<Filed> failures(Stream<Filed> faults) {
    return faults.filter(fault -> view.ruleOf(fault.entry()).health() == Health.FAILED);
  }

  private static boolean isByRule(Filed fault) {
    return isByRule(String.valueOf(fault.entry().code()));
  }
}
