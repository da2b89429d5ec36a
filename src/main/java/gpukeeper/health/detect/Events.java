package gpukeeper.health.detect;

import gpukeeper.gpu.DriverError;
import gpukeeper.gpu.GpuSource.XidReport;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Card;
import gpukeeper.health.Health;
import gpukeeper.health.inventory.GpuInventory;
import gpukeeper.health.inventory.KernelIdentities;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns what happened into faults: the driver's return codes and Xids, and the kernel's lines. */
final class Events {
  private static final Pattern NEW_ACTION = Pattern.compile("\\bto 0x([0-9a-fA-F]{1,4})\\b");

  /** Bounds what a flood of kernel lines about made-up addresses can add to the node. */
  private static final int MOST_UNLISTED_CARDS = 32;

  /** Time for every card to be tried again once the driver works. */
  private static final Duration AFTER_DRIVER_TROUBLE = Duration.ofSeconds(3);

  /** For the kernel's line to come, where only it can tell that an Xid is harmless. */
  private static final Duration LINE_FOLLOWS = Duration.ofMillis(900);

  private record BareXid(Card card, int xid, long nanos) {}

  private final XidCounter xids;

  private final RecoveryActions recovery = new RecoveryActions();
  private final KernelIdentities introductions = new KernelIdentities();
  private final FailedStarts starts = new FailedStarts();
  private final Expiry expiry = new Expiry();
  private final List<BareXid> awaitingLine = new ArrayList<>();
  private boolean inBacklog = true;

  /** The ledger's last kernel record at the start. After a crash the log is read from before it. */
  private @Nullable Long judgedUpTo;

  Events(XidCounter xids) {
    this.xids = xids;
  }

  /** Adds to the node's cards any that only the kernel knows. */
  void judge(NodeContext node) {
    LedgerTransaction ledger = node.ledger();
    Evidence evidence = node.evidence();
    List<Card> cards = node.cards();
    if (judgedUpTo == null) {
      judgedUpTo = ledger.state.kernelSequence(ledger.stamp.boot());
    }
    for (KernelEvent event : evidence.kernel()) {
      fromKernel(node, event, event.sequence() > judgedUpTo);
    }
    inBacklog = !evidence.caughtUp();
    for (XidReport report : evidence.xids()) {
      atIndex(cards, report.index())
          .ifPresent(card -> fromDriver(ledger, evidence, card, report.xid()));
    }
    judgeBareXids(ledger);
    for (DriverError error : evidence.errors()) {
      atIndex(cards, error.index()).ifPresent(card -> fromDriver(node, card, error));
    }
    starts.judge(ledger, cards, evidence.caughtUp());
    recovery.judge(ledger, cards);
    for (Card card : cards) {
      expiry.judge(ledger, card, rule -> !card.isRead() || recovery.stillAsks(card, rule));
    }
    expiry.judge(ledger, Card.NODE, rule -> recovery.stillAsks(Card.NODE, rule));
  }

  /** Whether an Xid waits for the next round. */
  boolean isWaiting() {
    return !awaitingLine.isEmpty();
  }

  private void fromDriver(LedgerTransaction ledger, Evidence evidence, Card card, int xid) {
    xids.fromDriver(card.id(), xid, ledger.nanos);
    if (XidRules.mayBeHarmless(xid) && evidence.host().readsKernelLog()) {
      awaitingLine.add(new BareXid(card, xid, ledger.nanos));
    } else {
      judgeBare(ledger, card, xid);
    }
  }

  private void judgeBareXids(LedgerTransaction ledger) {
    long patience = LINE_FOLLOWS.toNanos();
    awaitingLine.removeIf(
        bare -> xids.kernelToldSince(bare.card().id(), bare.xid(), bare.nanos() - patience));
    while (isWaiting() && ledger.nanos - awaitingLine.get(0).nanos() >= patience) {
      BareXid bare = awaitingLine.remove(0);
      judgeBare(ledger, bare.card(), bare.xid());
    }
  }

  private void judgeBare(LedgerTransaction ledger, Card card, int xid) {
    raise(ledger, card, ledger.policy.rules().forXid(xid, ""), "NVML reported Xid " + xid);
    endBadNews(ledger, card, xid);
  }

  private void fromDriver(NodeContext node, Card card, DriverError error) {
    LedgerTransaction ledger = node.ledger();
    String said = error.call() + " gave ";
    switch (error.answer()) {
      case LOST -> raise(ledger, card, DriverRules.LOST, said + "GPU_IS_LOST");
      case RESET_REQUIRED ->
          raise(ledger, card, DriverRules.RESET_REQUIRED, said + "RESET_REQUIRED");
      case NO_POWER -> raise(ledger, card, DriverRules.POWER_CABLE, said + "INSUFFICIENT_POWER");
      case NO_INTERRUPTS -> raise(ledger, card, DriverRules.NO_INTERRUPTS, said + "IRQ_ISSUE");
      case CRASHES ->
          raise(ledger, card, DriverRules.LIBRARY_CRASH, "a process that asked it alone crashed");
      case BAD_INFOROM ->
          raise(ledger, card, DriverRules.INFOROM_CORRUPT, said + "CORRUPTED_INFOROM");
      default -> {
        Observation seen = Objects.requireNonNull(card.observation());
        if (seen.failing() && !node.trouble().excuses(ledger, card, AFTER_DRIVER_TROUBLE)) {
          String evidence = "every call fails, " + error.call() + " among them";
          raise(ledger, card, DriverRules.LOST, evidence);
        }
      }
    }
  }

  private void fromKernel(NodeContext node, KernelEvent event, boolean news) {
    LedgerTransaction ledger = node.ledger();
    introductions
        .hear(event)
        .flatMap(at -> GpuInventory.at(node.cards(), at))
        .filter(card -> !card.toldItsUuid())
        .ifPresent(card -> introduce(node, card));
    Rule row = ruleFor(ledger.policy.rules(), event);
    if (row == null) {
      return;
    }
    Rule rule = ledger.policy.rules().of(row);
    for (Card card : concerned(node, event, news && rule.health() == Health.FAILED)) {
      if (event.kind() == KernelEvent.Kind.XID) {
        xids.fromKernel(card.id(), event, ledger.nanos);
      }
      if (news) {
        hear(ledger, card, rule, event, age(node.evidence(), event));
      }
    }
  }

  private static @Nullable Rule ruleFor(Rules rules, KernelEvent event) {
    return switch (event.kind()) {
      case XID -> rules.forXid(event.number(), event.detail());
      case OFF_THE_BUS -> DriverRules.OFF_THE_BUS;
      case INIT_FAILED -> DriverRules.INIT_FAILED;
      case UNSUPPORTED -> DriverRules.UNSUPPORTED;
      case POWER_CABLE -> DriverRules.POWER_CABLE;
      case PCIE_UNCORRECTED -> PcieRules.UNCORRECTED;
      case SWITCH_FATAL -> FabricRules.forSxid(event.number(), event.detail());
      case IDENTITY, SERIAL, OTHER -> null;
    };
  }

  private void hear(
      LedgerTransaction ledger, Card card, Rule rule, KernelEvent event, Duration age) {
    if (event.kind() == KernelEvent.Kind.INIT_FAILED) {
      starts.hear(ledger, card, event);
    } else if (event.kind() == KernelEvent.Kind.UNSUPPORTED) {
      if (card.observation() == null) {
        Rule fault = card.hasUuid() ? DriverRules.SUPPORT_DROPPED : rule;
        ledger.raise(card, fault, event.text(), event.sequence());
      }
    } else if (!isOver(ledger, rule, age)) {
      ledger.raise(card, rule, event.text(), event.sequence());
      expiry.occurred(card, rule, ledger.nanos - age.toNanos());
    }
    if (event.kind() == KernelEvent.Kind.XID) {
      endBadNews(ledger, card, event.number());
      Matcher action = NEW_ACTION.matcher(event.detail());
      if (event.number() == XidRules.RECOVERY_ACTION && action.find()) {
        int asked = Integer.parseInt(action.group(1), 16);
        Rule request = RecoveryActions.ruleFor(asked);
        boolean over = request != null && isOver(ledger, ledger.policy.rules().of(request), age);
        recovery.announce(card, over ? 0 : asked, event.text(), event.sequence());
      }
    }
  }

  private static boolean isOver(LedgerTransaction ledger, Rule rule, Duration age) {
    return Expiry.isMild(rule) && age.compareTo(ledger.policy.degradedFor()) >= 0;
  }

  /** A daemon may be installed months after the boot, and the log goes back that far. */
  private Duration age(Evidence evidence, KernelEvent event) {
    Duration uptime = evidence.host().uptime();
    Duration age =
        uptime == null ? Duration.ZERO : uptime.minus(event.microseconds(), ChronoUnit.MICROS);
    return inBacklog && !age.isNegative() ? age : Duration.ZERO;
  }

  private static void endBadNews(LedgerTransaction ledger, Card card, int xid) {
    if (xid == XidRules.SMOOTHING_BACK) {
      Rule bad = ledger.policy.rules().forXid(XidRules.SMOOTHING_OFF, "");
      ledger.clear(card, bad, "Xid " + xid + " says that it is over");
    }
  }

  /** What is {@code fatal} at an address where no card is known brings one into being. */
  private List<Card> concerned(NodeContext node, KernelEvent event, boolean fatal) {
    List<Card> cards = node.cards();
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
    Optional<Card> known = GpuInventory.at(cards, address);
    boolean unsupported =
        event.kind() == KernelEvent.Kind.UNSUPPORTED && !node.ledger().state.gaveUp(address);
    if (known.isPresent()
        || !(fatal || unsupported)
        || cards.stream().filter(card -> card.observation() == null).count()
            >= MOST_UNLISTED_CARDS) {
      return known.stream().toList();
    }
    return List.of(introduce(node, Card.unlisted(null, address)));
  }

  /** Writes down what the kernel said of a card that does not speak for itself. */
  private Card introduce(NodeContext node, Card card) {
    LedgerTransaction ledger = node.ledger();
    PciAddress address = Objects.requireNonNull(card.address());
    InventoryRecorder inventory =
        new InventoryRecorder(ledger, node.cards(), node.evidence().locator());
    Card noted = inventory.identify(card, introductions.at(address));
    node.cards().clear();
    node.cards().addAll(FaultDetector.inventory(node.evidence(), ledger.policy, ledger.state));
    return GpuInventory.at(node.cards(), address).orElse(noted);
  }

  private void raise(LedgerTransaction ledger, Card card, Rule rule, String evidence) {
    ledger.raise(card, rule, evidence, null);
    expiry.occurred(card, rule, ledger.nanos);
  }

  private static Optional<Card> atIndex(List<Card> cards, int index) {
    return cards.stream().filter(card -> Objects.equals(card.index(), index)).findFirst();
  }
}
