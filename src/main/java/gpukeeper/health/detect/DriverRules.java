package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.Remedy.POWER_CYCLE;
import static gpukeeper.health.Remedy.REBOOT;
import static gpukeeper.health.Remedy.RESET;
import static gpukeeper.health.detect.RuleBuilder.condition;
import static gpukeeper.health.detect.RuleBuilder.event;
import static gpukeeper.health.detect.RuleBuilder.loss;

import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.inventory.GpuInventory;
import gpukeeper.util.Text;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Whether the driver reaches each card, and what it asks for. */
public final class DriverRules {
  static final Rule LOST = loss("lost", "The GPU is lost to the driver");
  static final Rule OFF_THE_BUS = loss("off-the-bus", "The GPU has fallen off the bus");
  static final Rule INIT_FAILED = event("init-failed", FAILED, REBOOT, "The GPU failed to start");
  static final Rule POWER_CABLE =
      event("power-cable", FAILED, POWER_CYCLE, "The GPU lacks external power")
          .advice("Reseat its power cables while the node is off");
  static final Rule NO_INTERRUPTS =
      event("no-interrupts", FAILED, REBOOT, "The GPU's interrupts do not work");
  static final Rule LIBRARY_CRASH =
      event("library-crash", FAILED, REBOOT, "Asking the GPU crashes NVIDIA's library")
          .advice("It is left alone until then, or until `gpukeeper release {}`");

  static final Rule INFOROM_CORRUPT =
      event("inforom-corrupt", DEGRADED, NOTHING, "The card's stored records (infoROM) are damaged")
          .advice("Have the card serviced");

  static final Rule RESET_REQUIRED =
      event("reset-required", FAILED, RESET, "The driver asks for a reset of the GPU");
  public static final Rule REBOOT_REQUIRED =
      event("reboot-required", FAILED, REBOOT, "The driver asks for a reboot");

  /** Unless it is fenced, its jobs never end and the reset never comes. */
  static final Rule DRAIN_AND_RESET =
      event("drain-and-reset", FAILED, RESET, "The driver asks for the GPU to be drained and reset")
          .advice("Its running jobs may end first");

  static final Rule DRAIN_REQUESTED =
      event("drain-requested", DEGRADED, RESET, "The driver asks for the GPU to be drained")
          .advice("Let its jobs end first");
  static final Rule NODE_REBOOT_REQUIRED =
      event(
          "node-reboot-required", FAILED, REBOOT, "The driver asks for a reboot of the whole node");

  /** The driver keeps one flag for the whole system, and reports it through every card. */
  static final Rule IMEX_RECOVERY =
      event(
              "imex-recovery",
              DEGRADED,
              NOTHING,
              "The driver asks for the IMEX domain to be recovered")
          .advice(
              "Jobs that span nodes over NVLink fail until nvidia-imex is restarted on the domain's"
                  + " nodes");

  /** As after an upgrade that dropped the model. */
  public static final Rule SUPPORT_DROPPED =
      condition(
              "support-dropped",
              FAILED,
              NOTHING,
              "This driver does not support the GPU, which an earlier one did")
          .advice("Install a driver that supports it, or run `gpukeeper forget {}`")
          .ofCard(DriverRules::stillUnsupported);

  /** It has never worked here, so it is most likely an old card for the console. */
  static final Rule UNSUPPORTED =
      condition("unsupported", DEGRADED, NOTHING, "This driver does not support the GPU")
          .advice(
              "Install a driver that supports it, or run `gpukeeper forget {}` if jobs do not need"
                  + " it")
          .ofCard(DriverRules::stillUnsupported);

  public static final Rule MISSING =
      condition(GpuInventory.MISSING, FAILED, REBOOT, "The GPU is missing")
          .advice("If it was swapped or taken out for good, run `gpukeeper forget {}`")
          .ofCard(DriverRules::missing);

  static final List<Rule> ALL =
      List.of(
          LOST,
          OFF_THE_BUS,
          INIT_FAILED,
          POWER_CABLE,
          NO_INTERRUPTS,
          LIBRARY_CRASH,
          INFOROM_CORRUPT,
          RESET_REQUIRED,
          REBOOT_REQUIRED,
          DRAIN_AND_RESET,
          DRAIN_REQUESTED,
          NODE_REBOOT_REQUIRED,
          IMEX_RECOVERY,
          SUPPORT_DROPPED,
          UNSUPPORTED,
          MISSING,
          condition("silent", FAILED, REBOOT, "The GPU does not answer")
              .ofCard(DriverRules::silent),
          condition(
                  "driver-silent",
                  FAILED,
                  REBOOT,
                  "The driver hangs or fails for every GPU at once")
              .ofNode(DriverRules::allSilent));

  private DriverRules() {}

  /** By the indices that the cards last had in this boot. */
  public static CrashingCards crashingCards(LedgerState state, String boot) {
    Set<Integer> indices = new HashSet<>();
    int among = 0;
    for (Map.Entry<String, CardFacts> card : state.cards().entrySet()) {
      GpuHistory history = state.of(card.getKey());
      Integer index = card.getValue().index();
      if (index != null && history.seenIn(boot)) {
        among = Math.max(among, index + 1);
        history
            .openFault(LIBRARY_CRASH.code(), LedgerRecord.WHOLE, fault -> fault.boot().equals(boot))
            .ifPresent(open -> indices.add(index));
      }
    }
    return new CrashingCards(indices, among);
  }

  /** The kernel's line raises it. */
  private static CheckResult stillUnsupported(CardContext gpu) {
    return gpu.card().observation() == null ? CheckResult.CANNOT_TELL : CheckResult.ABSENT;
  }

  private static CheckResult missing(CardContext gpu) {
    Card card = gpu.card();
    List<Card> cards = gpu.node().cards();
    if (card.observation() != null || gpu.ledger().isUnsupported(card)) {
      return CheckResult.ABSENT;
    }
    // The kernel's log may yet give the cause.
    if (gpu.ledger().isDrained(card)
        || GpuInventory.noneListed(cards)
        || !gpu.node().evidence().caughtUp()) {
      return CheckResult.CANNOT_TELL;
    }
    PciAddress address = card.address();
    Card there = address == null ? null : GpuInventory.at(cards, address).orElse(null);
    if (there != null && there.observation() != null) {
      return CheckResult.present(there.title() + " now sits at its address " + address);
    }
    String where = card.hasUuid() ? "it was at " : "the PCI bus or the kernel shows it at ";
    return CheckResult.present(where + address + ", and the driver does not list it");
  }

  private static CheckResult silent(CardContext gpu) {
    LedgerTransaction ledger = gpu.ledger();
    Card card = gpu.card();
    Observation seen = card.observation();
    if (seen == null || seen.contact() == Contact.DENIED || seen.contact() == Contact.REFUSED) {
      return CheckResult.CANNOT_TELL;
    }
    Duration limit = ledger.policy.failedAfter();
    if (seen.silence().compareTo(limit) >= 0) {
      return CheckResult.present("silent for " + Text.span(limit))
          .unless(ledger.isLost(card) || gpu.node().trouble().excuses(ledger, card, limit));
    }
    boolean answering =
        seen.contact() == Contact.ANSWERING
            && seen.silence().compareTo(ledger.policy.unknownAfter()) < 0;
    return answering && !ledger.isLost(card) ? CheckResult.ABSENT : CheckResult.CANNOT_TELL;
  }

  private static CheckResult allSilent(NodeContext node) {
    Policy policy = node.ledger().policy;
    List<Card> silenced = DriverOutage.silencedByDriver(node.ledger(), node.cards());
    CheckResult result =
        node.cards().stream().anyMatch(Card::isRead) ? CheckResult.ABSENT : CheckResult.CANNOT_TELL;
    return (silenced.isEmpty()
            ? result
            : CheckResult.present(silenced.size() + " GPUs stopped answering together"))
        .timed(policy.failedAfter().minus(policy.unknownAfter()));
  }
}
