package gpukeeper.health.detect;

import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.health.Baseline;
import gpukeeper.health.Card;
import gpukeeper.health.LedgerRecord;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Writes down the best that each card and the node have had, so that its loss is seen. */
final class Baselines {
  /** These share a package with their CPU, and show a token link of one lane. */
  private static final Pattern SUPERCHIP = Pattern.compile("\\bG[BH]\\d");

  private record Part(String key, String name, double level) {}

  private Baselines() {}

  static void note(LedgerTransaction ledger, Evidence evidence, List<Card> cards) {
    for (Card card : cards) {
      if (card.isRead() && card.toldItsUuid()) {
        Baseline own = own(card, ledger.baseline(card));
        boolean accepted = ledger.history(card).isAcceptedAt(card.address());
        // A ledger from before there were baselines may say that links are down, and not how many.
        if (!accepted
            && ledger.baseline(card).equals(Baseline.NONE)
            && ledger.has(card, NvLinkRules.DOWN)) {
          own = own.raised(Baseline.LINKS, Math.min(card.linksUp() + 1, card.links().size()));
        }
        keep(ledger, card, accepted ? own : withItsLike(card, own, cards, evidence.bus()));
      }
    }
    keep(ledger, Card.NODE, ofNode(ledger, evidence.host()));
  }

  private static void keep(LedgerTransaction ledger, Card card, Baseline baseline) {
    if (!baseline.equals(ledger.baseline(card))) {
      ledger.file(LedgerRecord.baseline(ledger.stamp, card, baseline));
    }
  }

  /** A figure above the card's own maximum is garbage, which must not stay for good. */
  private static Baseline own(Card card, Baseline before) {
    Readings now = card.readings();
    Baseline best =
        before
            .raised(Baseline.LANES, lanes(card))
            .raised(
                Baseline.GENERATION,
                Math.min(now.get(Reading.PCIE_GENERATION), now.get(Reading.PCIE_GENERATION_MAX)))
            .raised(Baseline.LINKS, card.linksUp());
    List<PciAddress> farEnds =
        card.links().stream().flatMap(link -> Stream.ofNullable(link.peer())).toList();
    for (PciAddress peer : farEnds) {
      best = best.raised(Baseline.LINKS_TO + peer, Collections.frequency(farEnds, peer));
    }
    return best;
  }

  private static double lanes(Card card) {
    Readings now = card.readings();
    return Math.min(now.get(Reading.PCIE_WIDTH), now.get(Reading.PCIE_WIDTH_MAX));
  }

  /**
   * NVML's highest generation allows for the slot, and its widest link does not. A T4 or L4 is
   * often built with 8 of 16 lanes, but no card with less than half of what it and its slot have.
   */
  private static Baseline withItsLike(
      Card card, Baseline own, List<Card> cards, List<BusDevice> bus) {
    Baseline best = own;
    double widest = card.readings().get(Reading.PCIE_WIDTH_MAX);
    if (!SUPERCHIP.matcher(String.valueOf(card.facts().identity().name())).find()) {
      for (BusDevice device : bus) {
        if (device.address().equals(card.address()) && device.slotLanes() != null) {
          widest = Math.min(widest, device.slotLanes());
          best = best.raised(Baseline.LANES, widest / 2);
        }
      }
      if (best.level(Baseline.LANES) > 1) {
        best = best.raised(Baseline.GENERATION, card.readings().get(Reading.PCIE_GENERATION_MAX));
      }
    }
    for (Card other : cards) {
      if (Objects.equals(other.facts().identity().name(), card.facts().identity().name())) {
        best = best.raised(Baseline.LANES, Math.min(lanes(other), widest));
        if (sharesABoard(card, other)) {
          best = best.raised(Baseline.LINKS, other.linksUp());
        }
      }
    }
    return best;
  }

  /** The sockets of a board are all wired alike. A plug-in card may well have no bridge. */
  private static boolean sharesABoard(Card card, Card other) {
    return other.facts().switched()
        || (other.facts().peers().size() > 1 && card.facts().identity().moduleId() != null);
  }

  private static Baseline ofNode(LedgerTransaction ledger, HostEvidence host) {
    Baseline best = ledger.baseline(Card.NODE);
    if (host.readsKernelLog()) {
      best = best.raised(Baseline.SOURCE + NodeRules.KERNEL_LOG, 1);
    }
    ChassisHealth bmc = host.chassis();
    if (bmc != null && bmc.problem() == null) {
      List<Part> sensors =
          bmc.sensors().stream()
              .map(sensor -> new Part(sensor.key(), sensor.name(), NodeRules.level(sensor)))
              .toList();
      best = withParts(ledger, best, Baseline.SENSOR, sensors);
      best = best.raised(Baseline.SOURCE + NodeRules.BMC, 1);
    }
    if (host.ports() != null) {
      List<Part> ports =
          host.ports().stream()
              .map(port -> new Part(port.key(), port.name(), InfinibandRules.level(port)))
              .toList();
      best = withParts(ledger, best, Baseline.PORT, ports);
    }
    return best;
  }

  /** A part that vanishes just as its equal appears was renamed, as by new firmware. */
  private static Baseline withParts(
      LedgerTransaction ledger, Baseline before, String prefix, List<Part> parts) {
    Baseline best = before;
    for (Part part : parts) {
      best = best.raised(prefix + part.key(), part.level()).named(prefix + part.key(), part.name());
    }
    List<String> unlisted = new ArrayList<>(before.under(prefix));
    parts.forEach(part -> unlisted.remove(part.key()));
    ledger.openFaults(Card.NODE).forEach(fault -> unlisted.remove(fault.partOrWhole()));
    List<Integer> appeared = new ArrayList<>();
    parts.stream()
        .filter(part -> before.level(prefix + part.key()) == 0)
        .forEach(part -> appeared.add((int) part.level()));
    for (String key : unlisted) {
      if (appeared.remove(Integer.valueOf(before.level(prefix + key)))) {
        best = best.without(prefix + key);
      }
    }
    return best;
  }
}
