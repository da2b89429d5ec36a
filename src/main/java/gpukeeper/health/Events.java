package gpukeeper.health;

import gpukeeper.gpu.Complaint;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource.XidReport;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns what happened into faults: the driver's return codes and Xids, and the kernel's lines. */
final class Events {
  private static final Pattern FATAL = Pattern.compile("(?<![\\w-])Fatal\\b");
  private static final Pattern NEW_ACTION = Pattern.compile("\\bto 0x([0-9a-fA-F]{1,4})\\b");
  private static final int RECOVERY_ACTION_XID = 154;

  /** Bounds what a flood of kernel lines about made-up addresses can add to the node. */
  private static final int MOST_UNLISTED_CARDS = 32;

  /** Time for every card to be tried again once the driver works. */
  private static final Duration AFTER_DRIVER_TROUBLE = Duration.ofSeconds(3);

  private final XidCounter xids;
  private final DriverTrouble trouble;
  private final RecoveryActions recovery = new RecoveryActions();
  private final Introductions introductions = new Introductions();
  private final Map<List<String>, Instant> lastOccurred = new HashMap<>();

  /** The ledger's last kernel record at the start. After a crash the log is read from before it. */
  private @Nullable Long judgedUpTo;

  Events(XidCounter xids, DriverTrouble trouble) {
    this.trouble = trouble;
    this.xids = xids;
  }

  /** Adds to {@code cards} any that only the kernel knows. */
  void judge(Docket docket, Evidence evidence, List<Card> cards) {
    if (judgedUpTo == null) {
      judgedUpTo = docket.memory.kernelSequence(docket.stamp.boot());
    }
    for (KernelEvent event : evidence.kernel()) {
      fromKernel(docket, evidence, cards, event, event.sequence() > judgedUpTo);
    }
    for (XidReport report : evidence.xids()) {
      atIndex(cards, report.index())
          .ifPresent(
              card -> {
                xids.fromDriver(card.id(), report.xid(), docket.nanos);
                raise(
                    docket,
                    card,
                    docket.policy.rules().forXid(report.xid(), false).code(),
                    "NVML reported Xid " + report.xid(),
                    null);
              });
    }
    for (Complaint complaint : evidence.complaints()) {
      atIndex(cards, complaint.index()).ifPresent(card -> fromDriver(docket, card, complaint));
    }
    recovery.judge(docket, cards);
    cards.forEach(card -> expire(docket, card));
    expire(docket, Card.NODE);
  }

  private void fromDriver(Docket docket, Card card, Complaint complaint) {
    String said = complaint.call() + " gave ";
    switch (complaint.answer()) {
      case LOST -> raise(docket, card, "lost", said + "GPU_IS_LOST", null);
      case RESET_REQUIRED -> raise(docket, card, "reset-required", said + "RESET_REQUIRED", null);
      case NO_POWER -> raise(docket, card, "power-cable", said + "INSUFFICIENT_POWER", null);
      case NO_INTERRUPTS -> raise(docket, card, "no-interrupts", said + "IRQ_ISSUE", null);
      case BAD_INFOROM -> raise(docket, card, "inforom-corrupt", said + "CORRUPTED_INFOROM", null);
      default -> {
        Observation seen = Objects.requireNonNull(card.observation());
        if (seen.failing() && !trouble.excuses(docket, card, AFTER_DRIVER_TROUBLE)) {
          raise(
              docket, card, "lost", "every call fails, " + complaint.call() + " among them", null);
        }
      }
    }
  }

  private void fromKernel(
      Docket docket, Evidence evidence, List<Card> cards, KernelEvent event, boolean news) {
    String code =
        switch (event.kind()) {
          case XID ->
              docket
                  .policy
                  .rules()
                  .forXid(event.number(), FATAL.matcher(event.detail()).find())
                  .code();
          case OFF_THE_BUS -> "off-the-bus";
          case INIT_FAILED -> "init-failed";
          case POWER_CABLE -> "power-cable";
          case PCIE_UNCORRECTED -> "pcie-uncorrected";
          case SWITCH_FATAL -> "nvswitch-fatal";
          case IDENTITY, SERIAL, OTHER -> null;
        };
    introductions
        .hear(event)
        .flatMap(at -> Roster.at(cards, at))
        .filter(card -> !card.toldItsUuid())
        .ifPresent(card -> introduce(docket, evidence, cards, card));
    if (code == null) {
      return;
    }
    for (Card card : concerned(docket, evidence, cards, event, news ? code : null)) {
      if (event.kind() == KernelEvent.Kind.XID) {
        xids.fromKernel(card.id(), event, docket.nanos);
      }
      if (news) {
        raise(docket, card, code, event.text(), event.sequence());
        Matcher action = NEW_ACTION.matcher(event.detail());
        if (event.kind() == KernelEvent.Kind.XID
            && event.number() == RECOVERY_ACTION_XID
            && action.find()) {
          recovery.announce(
              card, Integer.parseInt(action.group(1), 16), event.text(), event.sequence());
        }
      }
    }
  }

  /** A fatal {@code code} at an address where no card is known brings one into being. */
  private List<Card> concerned(
      Docket docket,
      Evidence evidence,
      List<Card> cards,
      KernelEvent event,
      @Nullable String code) {
    PciAddress address = event.address();
    if (event.kind() == KernelEvent.Kind.SWITCH_FATAL) {
      return List.of(Card.NODE);
    }
    if (address == null) {
      return cards.stream()
          .filter(card -> Objects.equals(card.facts().identity().minor(), event.number()))
          .limit(1)
          .toList();
    }
    if (event.kind() == KernelEvent.Kind.PCIE_UNCORRECTED) {
      return cards.stream()
          .filter(
              card ->
                  address.equals(card.address())
                      || card.facts().placement().path().contains(address))
          .toList();
    }
    Optional<Card> known = Roster.at(cards, address);
    if (known.isPresent()
        || code == null
        || docket.policy.rules().get(code).health() != Health.FAILED
        || cards.stream().filter(card -> card.observation() == null).count()
            >= MOST_UNLISTED_CARDS) {
      return known.stream().toList();
    }
    return List.of(introduce(docket, evidence, cards, Card.unlisted(null, address)));
  }

  /** Writes down what the kernel said of a card that does not speak for itself. */
  private Card introduce(Docket docket, Evidence evidence, List<Card> cards, Card card) {
    PciAddress address = Objects.requireNonNull(card.address());
    GpuIdentity told = introductions.at(address);
    Card noted = new Census(docket, cards, evidence.locator()).identify(card, told);
    cards.clear();
    cards.addAll(Judge.roster(evidence, docket.policy, docket.memory));
    return Roster.at(cards, address).orElse(noted);
  }

  private void raise(
      Docket docket, Card card, String code, String evidence, @Nullable Long sequence) {
    docket.raise(card, code, evidence, sequence);
    lastOccurred.put(List.of(card.id(), code), docket.stamp.time());
  }

  private void expire(Docket docket, Card card) {
    for (Entry fault : docket.openFaults(card)) {
      Rule rule = docket.ruleOf(fault);
      String code = Objects.requireNonNull(fault.code());
      Instant last = lastOccurred.getOrDefault(List.of(card.id(), code), fault.time());
      Instant limit = docket.stamp.time().minus(docket.policy.degradedFor());
      if (rule.kind() != Rule.Kind.CONDITION
          && rule.health() == Health.DEGRADED
          && !recovery.stillAsks(card, code)
          && last.isBefore(limit)
          && fault.time().isBefore(limit)) {
        docket.clear(
            card, code, "It has not recurred for " + Text.span(docket.policy.degradedFor()));
      }
    }
  }

  private static Optional<Card> atIndex(List<Card> cards, int index) {
    return cards.stream().filter(card -> Objects.equals(card.index(), index)).findFirst();
  }
}
