package gpukeeper.health;

import static java.time.Duration.ZERO;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.gpu.Text;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Weighs every condition of every card and of the node, each with the time that it must last. */
final class Conditions {
  private static final Duration UNDER_LOAD = Duration.ofMinutes(1);

  /** Long enough for the loss of the peer to be known first. */
  private static final Duration LINK_GRACE = Duration.ofSeconds(3);

  /** The fabric manager needs time after a boot. */
  private static final Duration FABRIC_GRACE = Duration.ofMinutes(5);

  private final Debounce debounce = new Debounce();
  private final Map<String, Recent> recent = new HashMap<>();
  private final DriverTrouble trouble;

  Conditions(DriverTrouble trouble) {
    this.trouble = trouble;
  }

  boolean isTiming() {
    return debounce.isTiming();
  }

  void judge(Docket docket, Evidence evidence, List<Card> cards) {
    debounce.weigh(docket, Card.NODE, "power-or-cooling", ZERO, chassis(evidence.chassis()));
    DriverStatus driver = evidence.survey().driver();
    if (driver.state() != DriverStatus.State.UP) {
      // Links train and counters start again after a reset.
      recent.clear();
      debounce.pause();
      return;
    }
    List<Card> excused = Silence.silencedByDriver(docket, cards);
    judgeNode(docket, driver, cards, excused);
    for (Card card : cards) {
      debounce.weigh(
          docket,
          card,
          "missing",
          ZERO,
          Roster.noneListed(cards) ? Sign.CANNOT_TELL : missing(docket, card, cards));
      Observation seen = card.observation();
      if (seen != null) {
        Sign silent = excused.contains(card) ? Sign.CANNOT_TELL : silent(docket, card, seen);
        debounce.weigh(docket, card, "silent", ZERO, silent);
        judgeReadings(docket, card, seen, cards);
      }
    }
  }

  private void judgeNode(
      Docket docket, DriverStatus driver, List<Card> cards, List<Card> silenced) {
    String outdated = driver.problem();
    debounce.weigh(
        docket,
        Card.NODE,
        "driver-mismatch",
        ZERO,
        outdated == null ? Sign.ABSENT : Sign.present(outdated));
    Duration rest = docket.policy.failedAfter().minus(docket.policy.unknownAfter());
    Sign silence =
        cards.stream().anyMatch(card -> card.isIn(Contact.ANSWERING))
            ? Sign.ABSENT
            : Sign.CANNOT_TELL;
    debounce.weigh(
        docket,
        Card.NODE,
        "driver-silent",
        rest,
        silenced.isEmpty()
            ? silence
            : Sign.present(silenced.size() + " GPUs stopped answering together"));

    Sign refused = Sign.CANNOT_TELL;
    Sign waiting = Sign.CANNOT_TELL;
    for (Card card : cards) {
      Readings now = card.readings();
      if (now.has(Reading.FABRIC_STATE)) {
        refused =
            refused.or(
                Sign.atLeast(now.get(Reading.FABRIC_FAILED), 1, card.title() + " was refused"));
        waiting =
            waiting.or(
                Sign.atLeast(
                    3 - now.get(Reading.FABRIC_STATE), 1, card.title() + " is still waiting"));
      }
    }
    debounce.weigh(
        docket,
        Card.NODE,
        "fabric-failed",
        refused.state() == Sign.State.PRESENT ? ZERO : FABRIC_GRACE,
        refused.or(waiting));
  }

  private void judgeReadings(Docket docket, Card card, Observation seen, List<Card> cards) {
    Readings now = seen.readings();
    List<NvLink> links = seen.parts().links();
    Recent past = recent.computeIfAbsent(card.id(), id -> new Recent());
    past.add(docket.nanos, now, links);
    Duration slowdown = docket.policy.slowdownAfter();

    debounce.weigh(docket, card, "remap-failed", ZERO, Signs.remapFailed(now));
    debounce.weigh(docket, card, "sram-threshold", ZERO, Signs.sramThreshold(now));
    debounce.weigh(docket, card, "retired-pages", ZERO, Signs.retiredPages(now));
    debounce.weigh(docket, card, "ecc-uncorrected", ZERO, Signs.eccUncorrected(now));
    debounce.weigh(docket, card, "repair-pending", ZERO, Signs.repairPending(now));
    debounce.weigh(docket, card, "thermal-slowdown", slowdown, Signs.thermalSlowdown(now));
    debounce.weigh(docket, card, "power-brake", slowdown, Signs.powerBrake(now));
    debounce.weigh(docket, card, "hardware-slowdown", slowdown, Signs.hardwareSlowdown(now));
    debounce.weigh(docket, card, "pcie-degraded", UNDER_LOAD, Signs.pcieDegraded(now));
    debounce.weigh(docket, card, "pcie-replays", ZERO, Signs.pcieReplays(now, past));

    // Links to a failed or drained card go down through no fault of this one.
    boolean peerFailed =
        cards.stream()
            .anyMatch(
                other ->
                    card.facts().peers().contains(other.id())
                        && (docket.hasFailed(other) || docket.isDrained(other)));
    debounce.weigh(
        docket,
        card,
        "nvlink-down",
        LINK_GRACE,
        peerFailed ? Sign.ABSENT : Signs.nvlinkDown(links, past));
    debounce.weigh(
        docket,
        card,
        "nvlink-errors",
        LINK_GRACE,
        peerFailed ? Sign.ABSENT : Signs.nvlinkErrors(now, past));
  }

  private static Sign missing(Docket docket, Card card, List<Card> cards) {
    if (card.observation() != null) {
      return Sign.ABSENT;
    }
    if (docket.isDrained(card)) {
      return Sign.CANNOT_TELL;
    }
    PciAddress address = card.address();
    Optional<Card> successor =
        Optional.ofNullable(address)
            .flatMap(at -> Roster.at(cards, at))
            .filter(other -> other.observation() != null);
    if (successor.isPresent()) {
      return Sign.present(successor.get().title() + " now sits at its address " + address);
    }
    boolean named =
        docket.memory.of(card.id()).facts().map(facts -> facts.identity().uuid()).isPresent();
    return Sign.present(
        (named ? "it was at " : "the PCI bus or the kernel shows it at ")
            + address
            + ", and the driver does not list it");
  }

  private Sign silent(Docket docket, Card card, Observation seen) {
    if (seen.contact() == Contact.DENIED
        || seen.contact() == Contact.REFUSED
        || docket.isLost(card)) {
      return Sign.CANNOT_TELL;
    }
    if (seen.silence().compareTo(docket.policy.failedAfter()) >= 0
        && !trouble.excuses(docket, card, docket.policy.failedAfter())) {
      return Sign.present("silent for " + Text.span(docket.policy.failedAfter()));
    }
    boolean answering =
        seen.contact() == Contact.ANSWERING
            && seen.silence().compareTo(docket.policy.unknownAfter()) < 0;
    return answering ? Sign.ABSENT : Sign.CANNOT_TELL;
  }

  private static Sign chassis(@Nullable ChassisHealth chassis) {
    if (chassis == null || chassis.problem() != null) {
      return Sign.CANNOT_TELL;
    }
    return chassis.faults().isEmpty()
        ? Sign.ABSENT
        : Sign.present(String.join("; ", chassis.faults()));
  }
}
