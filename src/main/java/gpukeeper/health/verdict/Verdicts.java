package gpukeeper.health.verdict;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.health.Card;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.DriverOutage;
import gpukeeper.health.detect.DriverRules;
import gpukeeper.health.detect.FabricRules;
import gpukeeper.health.detect.InfinibandRules;
import gpukeeper.health.detect.LedgerTransaction;
import gpukeeper.health.detect.NodeRules;
import gpukeeper.health.detect.Policy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.inventory.GpuInventory;
import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The verdicts that follow from the ledger and from who answers right now. It changes nothing. */
public final class Verdicts {
  private final LedgerTransaction view;
  private final DriverStatus driver;
  private final boolean ready;
  private final List<Card> cards;
  private final List<Card> silencedByDriver;
  private final Fences fences;
  private final RuleFences ruleFences;

  /** Nothing is called healthy before {@code ready}: the kernel log may still hold a fault. */
  public Verdicts(
      Policy policy,
      LedgerState state,
      LedgerRecord.Stamp stamp,
      DriverStatus driver,
      boolean ready,
      List<Card> cards) {
    this.view = new LedgerTransaction(policy, state, stamp, 0, Set.of());
    this.driver = driver;
    this.ready = ready;
    this.cards = cards;
    this.silencedByDriver = DriverOutage.silencedByDriver(view, cards);
    this.fences = new Fences(view, cards);
    this.ruleFences = new RuleFences(view, cards, fences);
  }

  public Verdict of(Card card) {
    List<Finding> findings = faults(card);
    boolean failed = findings.stream().anyMatch(finding -> finding.health() == Health.FAILED);
    if (!failed && !view.isUnsupported(card)) {
      whyUnknown(card)
          .ifPresent(why -> findings.add(Finding.plain("unknown", Health.UNKNOWN, why)));
    }
    boolean quarantined = view.history(card).quarantine().isPresent();
    return ruleFences.ofGpu(card, Verdict.ofGpu(findings, fences.on(card), quarantined));
  }

  /** The faults that are no card's, and what is still {@code pending}. */
  public Verdict ofNode(List<Finding> pending, @Nullable List<InfinibandPort> ports) {
    List<Finding> findings = faults(Card.NODE);
    findings.addAll(pending);
    findings.addAll(stillComingUp(ports));
    ruleFences.ofNode(cards).ifPresent(findings::add);
    String problem =
        switch (driver.state()) {
          case STARTING -> "The driver has not been read yet";
          case DETACHED ->
              "gpukeeper is detached from the driver. Run `gpukeeper attach` when done";
          case DOWN -> driver.problem();
          case UP -> driverUpButUseless();
        };
    if (problem != null) {
      findings.add(Finding.plain("driver", Health.UNKNOWN, problem));
    }
    return Verdict.ofNode(findings);
  }

  /** What is given time before it is a fault, and yet would fail a job that started now. */
  private List<Finding> stillComingUp(@Nullable List<InfinibandPort> ports) {
    List<Finding> waits = new ArrayList<>();
    if (awaits(FabricRules.FABRIC_FAILED)
        && cards.stream().anyMatch(card -> FabricRules.isWaiting(card) && !view.hasFailed(card))) {
      waits.add(
          Finding.plain(
              "fabric-joining",
              Health.UNKNOWN,
              "A GPU is waiting to join the NVSwitch fabric. If that lasts, see whether"
                  + " nvidia-fabricmanager runs"));
    }
    int expected = view.policy.expected().infinibandPorts();
    List<InfinibandPort> counted =
        ports == null ? List.of() : InfinibandRules.counted(ports, expected);
    long up = counted.stream().filter(InfinibandPort::isUp).count();
    if (up < expected && awaits(InfinibandRules.TOO_FEW)) {
      String only = "Only %s of %s InfiniBand or RoCE ports are known to be up so far";
      waits.add(Finding.plain("infiniband-waiting", Health.UNKNOWN, only.formatted(up, expected)));
    }
    return waits;
  }

  private boolean awaits(Rule failure) {
    return view.policy.rules().of(failure).health() == Health.FAILED
        && !view.has(Card.NODE, failure);
  }

  /** Null if the BMC cannot be read. A fault that it has shown stands meanwhile. */
  public @Nullable Boolean powerOrCoolingFault(@Nullable ChassisHealth bmc) {
    if (view.has(Card.NODE, NodeRules.POWER_OR_COOLING)
        || (bmc != null && !bmc.faults().isEmpty())) {
      return true;
    }
    return (bmc == null || bmc.problem() != null) ? null : Boolean.FALSE;
  }

  private @Nullable String driverUpButUseless() {
    if (!ready) {
      return "The node has not been read yet";
    }
    if (cards.stream().allMatch(view::isUnsupported) || GpuInventory.noneListed(cards)) {
      return "The driver lists no GPU. Check that this process may open /dev/nvidia*";
    }
    return silencedByDriver.isEmpty()
        ? null
        : "The driver has stopped answering for every GPU at once";
  }

  private Optional<String> whyUnknown(Card card) {
    Observation seen = card.observation();
    if (driver.state() == DriverStatus.State.DETACHED) {
      return Optional.of("Not read while gpukeeper is detached");
    }
    if (driver.state() == DriverStatus.State.DOWN) {
      return Optional.of("Not read, because there is no working driver");
    }
    if (view.isDrained(card)) {
      return Optional.of("Not read while it is drained");
    }
    if (driver.state() == DriverStatus.State.UP && GpuInventory.noneListed(cards)) {
      return Optional.of("Not read, because the driver lists no GPU at all");
    }
    if (silencedByDriver.contains(card)) {
      return Optional.of("Silent like every other GPU, so the driver is at fault and not the card");
    }
    if (seen != null && seen.contact() == Contact.DENIED) {
      return Optional.of("No permission to read it. Let this process open its /dev/nvidia file");
    }
    if (seen != null && seen.silence().compareTo(view.policy.unknownAfter()) >= 0) {
      return Optional.of(
          "It has been silent for more than " + Text.span(view.policy.unknownAfter()));
    }
    if (!ready || seen == null || seen.contact() == Contact.PENDING) {
      return Optional.of(Finding.NOT_READ_YET.meaning());
    }
    return seen.contact() == Contact.ANSWERING
        ? Optional.empty()
        : Optional.of("The driver's calls to it fail");
  }

  private List<Finding> faults(Card card) {
    List<Finding> findings = new ArrayList<>();
    for (LedgerRecord fault : view.openFaults(card)) {
      Rule rule = view.ruleOf(fault);
      Remedy remedy = rule.remedy().after(failedAttempts(card, rule, fault));
      String code = Objects.requireNonNull(fault.code());
      String meaning = rule.meaning().replace("{}", fault.partOrWhole());
      String next = NextStep.words(card, rule, remedy);
      findings.add(
          new Finding(code, rule.health(), meaning, fault.text(), remedy, next, fault.time()));
    }
    return findings;
  }

  /** How often the milder remedies have not helped. */
  private int failedAttempts(Card card, Rule rule, LedgerRecord fault) {
    if (rule.kind() == Rule.Kind.LOSS) {
      return Math.max(0, view.history(card).lossesSince(view.windowStart()) - 1);
    }
    if (rule.code().equals(DriverRules.MISSING.code())) {
      // If it has not shown itself in this boot, a reboot has been tried.
      return view.history(card).seenIn(view.stamp.boot()) ? 0 : 1;
    }
    boolean cardsOwnEvent = rule.kind() == Rule.Kind.EVENT && !card.equals(Card.NODE);
    return cardsOwnEvent && rule.health() == Health.FAILED ? fault.returns() : 0;
  }
}
