package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Remedy.RESET;
import static gpukeeper.health.detect.RuleBuilder.defect;
import static gpukeeper.health.detect.RuleBuilder.mildDefect;

import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Baseline;
import gpukeeper.health.Card;
import gpukeeper.health.inventory.GpuInventory;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A card's NVLinks. */
final class NvLinkRules {
  /** Long enough for the loss of the peer to be known first. */
  private static final Duration PEER_GRACE = Duration.ofSeconds(3);

  private static final Duration TRAINING = Duration.ofSeconds(45);

  /** Errors of any one kind within a minute. */
  private static final double MANY = 100 * 60;

  static final Rule DOWN =
      defect("nvlink-down", DEGRADED, RESET, "NVLinks that should be up are down")
          .advice(
              "Reset its peers with it. If the links were taken away on purpose, run `gpukeeper"
                  + " accept {}`")
          .watches(Reading.MIG_ENABLED, Reading.FABRIC_STATE)
          .lasting(PEER_GRACE)
          .ofCard(NvLinkRules::down);

  static final List<Rule> ALL =
      List.of(
          DOWN,
          mildDefect("nvlink-errors", "NVLink errors are rising")
              .advice("Reseat the bridge, or have the board serviced")
              .watches(
                  Reading.NVLINK_CRC_ERRORS,
                  Reading.NVLINK_REPLAY_ERRORS,
                  Reading.NVLINK_RECEIVE_ERRORS,
                  Reading.NVLINK_RECOVERY_ERRORS)
              .lasting(PEER_GRACE)
              .ofCard(NvLinkRules::errors));

  private NvLinkRules() {}

  static CheckResult down(CardContext gpu) {
    Card card = gpu.card();
    if (!card.isRead()
        || gpu.ledger().isLost(card)
        || card.parts().refused().contains(Parts.Kind.NVLINKS)) {
      return CheckResult.CANNOT_TELL;
    }
    Baseline best = gpu.baseline();
    int expected = best.level(Baseline.LINKS);
    int excused = 0;
    for (String address : best.under(Baseline.LINKS_TO)) {
      Optional<Card> peer =
          PciAddress.parse(address).flatMap(at -> GpuInventory.at(gpu.node().cards(), at));
      // A peer that was forgotten, or given to a guest, has taken its links with it.
      int links = best.level(Baseline.LINKS_TO + address);
      expected -= peer.isEmpty() ? links : 0;
      excused += peer.filter(it -> isOutOfUse(gpu, it)).isPresent() ? links : 0;
    }
    int up = card.linksUp();
    if (up >= expected) {
      return CheckResult.ABSENT;
    }
    List<Integer> down =
        card.links().stream().filter(link -> !link.up()).map(NvLink::number).toList();
    boolean trained = gpu.linksSeenUp() > up;
    String others = down.isEmpty() ? "the driver does not tell of the others" : "down: " + down;
    return CheckResult.present(up + " of " + expected + " are up; " + others)
        .ifItLasts(
            gpu.node().grace(trained && !down.isEmpty() ? PEER_GRACE : training(gpu, trained)))
        .unless(
            up >= expected - excused
                || isPartitioned(card)
                || (!trained && FabricRules.isWaiting(card)));
  }

  /** No link to a switch comes up before the fabric manager has run. */
  private static Duration training(CardContext gpu, boolean trained) {
    boolean noneUp = gpu.node().cards().stream().allMatch(card -> card.linksUp() == 0);
    return !trained && noneUp && gpu.card().facts().switched() ? FabricRules.JOINING : TRAINING;
  }

  /** Links to such a card go down through no fault of this one. */
  private static boolean isOutOfUse(CardContext gpu, Card peer) {
    return !peer.isRead() || isPartitioned(peer) || gpu.ledger().hasFailed(peer);
  }

  /** MIG mode turns a card's links off. */
  private static boolean isPartitioned(Card card) {
    return card.readings().get(Reading.MIG_ENABLED) == 1;
  }

  /** A link mends CRC errors by replays, so only many count. A recovery retrains the link. */
  private static CheckResult errors(CardContext gpu) {
    CounterWindow<Reading> past = gpu.recent();
    List<String> peers = gpu.card().facts().peers();
    return past.rose(Reading.NVLINK_CRC_ERRORS, MANY, "{} CRC errors within a minute")
        .or(past.rose(Reading.NVLINK_REPLAY_ERRORS, MANY, "{} replays within a minute"))
        .or(past.rose(Reading.NVLINK_RECEIVE_ERRORS, MANY, "{} bad packets within a minute"))
        .or(past.rose(Reading.NVLINK_RECOVERY_ERRORS, 1, "{} link recoveries within a minute"))
        .unless(
            gpu.node().cards().stream()
                .anyMatch(other -> peers.contains(other.id()) && isOutOfUse(gpu, other)));
  }
}
