package gpukeeper.health.detect;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.inventory.GpuInventory;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Writes down each card's place and peers, once a boot and whenever they change. */
record InventoryRecorder(LedgerTransaction ledger, List<Card> cards, Evidence.Locator locator) {

  /** With {@code kernelIsQuiet}, links that are down in a new boot are taken to have no bridge. */
  Card note(Card card, boolean kernelIsQuiet) {
    Optional<LedgerRecord> last = ledger.history(card).lastSeen();
    boolean newBoot = !ledger.history(card).seenIn(ledger.stamp.boot());
    Observation seen = card.observation();
    List<NvLink> links = card.links();
    CardFacts before = card.facts();
    CardFacts facts =
        new CardFacts(
            before.identity(),
            before.index(),
            placement(card, last),
            // A new record of a card that is gone would make it seem the latest in its slot.
            seen == null ? before.peers() : peers(card, links, newBoot && kernelIsQuiet),
            before.switched() || links.stream().anyMatch(NvLink::toSwitch),
            before.wear());
    Card noted = new Card(card.id(), facts, seen);
    boolean changed = last.filter(entry -> facts.equals(entry.facts())).isEmpty();
    boolean nameable = card.hasUuid() || card.address() != null;
    if (nameable && (changed || (newBoot && card.isIn(Contact.ANSWERING)))) {
      ledger.file(LedgerRecord.Type.SEEN, noted, "", null);
    }
    if (seen != null) {
      takeOverFromStandIn(noted);
    }
    return noted;
  }

  /** Fills the gaps in a card's identity. A card known only by its address gets its UUID. */
  Card identify(Card card, GpuIdentity told) {
    CardFacts facts = card.facts();
    String uuid = told.uuid();
    if (uuid != null && !uuid.equals(card.id())) {
      if (cards.stream().anyMatch(other -> other.id().equals(uuid) && other.toldItsUuid())) {
        return note(card, false);
      }
      if (facts.identity().uuid() != null) {
        // The card that was taken to be here has been replaced.
        facts = ledger.state.of(uuid).facts().orElse(CardFacts.of(told));
      }
    }
    String id = uuid != null ? uuid : card.id();
    GpuIdentity known = facts.identity().orElse(told);
    GpuIdentity identity =
        ledger.state.of(id).facts().map(old -> known.orElse(old.identity())).orElse(known);
    Card named = note(new Card(id, facts.with(identity, facts.index()), card.observation()), false);
    takeOverFromStandIn(named);
    return named;
  }

  /**
   * A lost card may be gone from sysfs, and only root reads SMBIOS, so nothing known is dropped.
   */
  private Placement placement(Card card, Optional<LedgerRecord> last) {
    PciAddress address = card.address();
    Placement before = card.facts().placement();
    if (address == null || (last.isPresent() && !card.isIn(Contact.ANSWERING))) {
      return before;
    }
    Placement now = locator.placement(address);
    boolean moved = last.filter(entry -> address.equals(entry.address())).isEmpty();
    return moved ? now : now.orElse(before);
  }

  /** Links go down when a peer is lost, which is just when the peer must still be known. */
  private List<String> peers(Card card, List<NvLink> links, boolean newBoot) {
    Set<String> peers = new TreeSet<>();
    for (NvLink link : links) {
      if (link.up() && link.peer() != null) {
        GpuInventory.at(cards, link.peer()).ifPresent(peer -> peers.add(peer.id()));
      }
    }
    boolean afresh = newBoot && card.isIn(Contact.ANSWERING);
    for (Card peer : cards) {
      if (card.facts().peers().contains(peer.id())
          && !swappedOut(peer)
          && !(afresh && isSound(peer))) {
        peers.add(peer.id());
      }
    }
    peers.remove(card.id());
    return List.copyOf(peers);
  }

  private boolean swappedOut(Card card) {
    PciAddress address = card.address();
    return card.observation() == null
        && address != null
        && GpuInventory.at(cards, address).map(Card::observation).isPresent();
  }

  private boolean isSound(Card card) {
    GpuHistory history = ledger.history(card);
    return card.isIn(Contact.ANSWERING)
        && !ledger.hasFailed(card)
        && history.quarantine().isEmpty()
        && history.repeatOffence().isEmpty();
  }

  /** What was filed under a bare address belongs to the card that now gives its UUID there. */
  private void takeOverFromStandIn(Card card) {
    PciAddress address = card.address();
    if (address == null || !card.hasUuid()) {
      return;
    }
    String standInId = Card.idAt(address);
    GpuHistory standIn = ledger.state.of(standInId);
    if (standIn.facts().isEmpty()) {
      return;
    }
    for (LedgerRecord loss : standIn.lossesSinceRelease()) {
      int number = ledger.history(card).lifetimeLosses() + 1;
      Health health = Objects.requireNonNull(loss.severity()).health();
      var severity = new LedgerRecord.Severity(health, loss.returns(), number, null);
      var stamp = new LedgerRecord.Stamp(loss.time(), loss.boot());
      String code = Objects.requireNonNull(loss.code());
      ledger.file(
          LedgerRecord.fault(stamp, card, code, LedgerRecord.WHOLE, loss.text(), null, severity));
    }
    standIn.repeatOffence().ifPresent(fence -> fileAgain(card, fence.entry()));
    for (LedgerRecord fault : ledger.openFaults(Card.unlisted(null, address))) {
      if (ledger.ruleOf(fault).isEvent()) {
        ledger.raise(card, ledger.ruleOf(fault), fault.partOrWhole(), fault.text(), null);
      }
    }
    standIn.quarantine().ifPresent(fence -> fileAgain(card, fence.entry()));
    String why = "It has turned out to be " + card.id();
    ledger.file(
        LedgerRecord.about(
            ledger.stamp, LedgerRecord.Type.FORGET, standInId, null, null, why, null));
  }

  private void fileAgain(Card card, LedgerRecord fence) {
    ledger.file(fence.type(), card, fence.text(), fence.by());
  }
}
