package gpukeeper.health.inventory;

import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.LedgerState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out which cards the node has from the driver's list, the PCI bus and the ledger. */
public final class GpuInventory {
  /** The code of the fault of a card that the driver does not list. */
  public static final String MISSING = "missing";

  private static final Comparator<Card> BUS_ORDER =
      Comparator.comparing(Card::address, Comparator.nullsLast(Comparator.naturalOrder()));

  private final LedgerState state;
  private final String boot;
  private final Map<String, CardFacts> remembered;
  private final List<Card> listed = new ArrayList<>();
  private final List<Card> unlisted = new ArrayList<>();

  private GpuInventory(LedgerState state, String boot) {
    this.state = state;
    this.boot = boot;
    remembered = state.cards();
  }

  /**
   * The listed cards by index, then the others by address.
   *
   * @param complete whether every card that the driver counts has had its chance to answer
   */
  public static List<Card> of(
      List<Observation> observations,
      boolean complete,
      List<BusDevice> bus,
      LedgerState state,
      String boot) {
    GpuInventory inventory = new GpuInventory(state, boot);
    List<Observation> nameless = new ArrayList<>();
    List<Observation> uuidsFirst = new ArrayList<>(observations);
    uuidsFirst.sort(
        Comparator.comparing(seen -> seen.identity() == null || seen.identity().uuid() == null));
    for (Observation seen : uuidsFirst) {
      if (!inventory.addNamed(seen)) {
        nameless.add(seen);
      }
    }
    inventory.addRemembered(bus);
    if (complete) {
      bus.stream()
          .filter(device -> isOurs(device) && !state.gaveUp(device.address()))
          .forEach(device -> inventory.addUnlisted(device.address()));
      inventory.sortUnlisted();
      nameless.sort(Comparator.comparingInt(Observation::index));
      nameless.forEach(seen -> inventory.addNameless(seen, nameless));
    }
    inventory.listed.sort(Comparator.comparing(Card::index));
    inventory.sortUnlisted();
    return Stream.concat(inventory.listed.stream(), inventory.unlisted.stream()).toList();
  }

  /** Of the cards that have had one address, the latest comes first. */
  private void sortUnlisted() {
    unlisted.sort(BUS_ORDER.thenComparingLong(card -> -state.of(card.id()).lastSeenAt()));
  }

  /** Several cards, and the driver lists none: its fault or a device cgroup's, not theirs. */
  public static boolean noneListed(List<Card> cards) {
    return cards.size() > 1 && cards.stream().allMatch(card -> card.observation() == null);
  }

  /** A device under another driver, such as vfio-pci, was given to someone else. */
  private static boolean isOurs(BusDevice device) {
    return device.driver() == null || device.driver().equals("nvidia");
  }

  private boolean addNamed(Observation seen) {
    GpuIdentity identity = seen.identity();
    if (identity == null) {
      return false;
    }
    String id = identity.uuid();
    PciAddress address = identity.address();
    if (id == null && address != null && at(listed, address).isEmpty()) {
      id =
          remembered.entrySet().stream()
              .filter(
                  card ->
                      address.equals(card.getValue().identity().address())
                          && !isListed(card.getKey()))
              .map(Map.Entry::getKey)
              .max(Comparator.comparingLong(card -> state.of(card).lastSeenAt()))
              .orElse(Card.idAt(address));
    }
    if (id == null) {
      return false;
    }
    CardFacts before = remembered.getOrDefault(id, CardFacts.of(identity));
    list(id, before, seen);
    return true;
  }

  private void list(String id, CardFacts before, Observation seen) {
    // Each boot deals the device files anew, and a fence on the old one would hit another card.
    GpuIdentity known =
        state.of(id).seenIn(boot) ? before.identity() : before.identity().withoutMinor();
    GpuIdentity told = seen.identity();
    GpuIdentity identity = told == null ? known : told.orElse(known);
    listed.add(new Card(id, before.with(identity, seen.index()), seen));
  }

  private void addRemembered(List<BusDevice> bus) {
    remembered.forEach(
        (id, facts) -> {
          PciAddress address = facts.identity().address();
          boolean givenAway =
              bus.stream().anyMatch(device -> device.address().equals(address) && !isOurs(device));
          boolean namedSince = facts.identity().uuid() == null && !isVacant(address);
          if (!isListed(id) && !givenAway && !namedSince) {
            unlisted.add(new Card(id, facts, null));
          }
        });
  }

  private void addUnlisted(PciAddress address) {
    if (at(listed, address).isEmpty() && at(unlisted, address).isEmpty()) {
      unlisted.add(Card.unlisted(null, address));
    }
  }

  /** Indices follow bus order, so a card that tells nothing sits between its neighbours. */
  private void addNameless(Observation seen, List<Observation> nameless) {
    List<Card> fitting =
        unlisted.stream()
            .filter(candidate -> fitsAt(seen.index(), candidate.address()))
            .filter(this::isLatestAtItsAddress)
            .toList();
    long following =
        nameless.stream()
            .filter(other -> other.index() > seen.index())
            .filter(other -> !fitting.isEmpty() && fitsAt(other.index(), fitting.get(0).address()))
            .count();
    Card card =
        fitting.stream()
            .limit(Math.max(1, fitting.size() - following))
            .min(likeliestAt(seen.index()))
            .or(() -> lastAt(seen.index()))
            .or(() -> linkedButUnlisted(seen.index()))
            .orElseGet(() -> new Card("index-" + seen.index(), Card.NODE.facts(), null));
    unlisted.remove(card);
    list(card.id(), card.facts(), seen);
  }

  private boolean isLatestAtItsAddress(Card card) {
    return at(unlisted, Objects.requireNonNull(card.address())).filter(card::equals).isPresent();
  }

  /** The card after a drained or missing one has taken its index. */
  private Comparator<Card> likeliestAt(int index) {
    return Comparator.comparing((Card card) -> state.of(card.id()).drain().isPresent())
        .thenComparing(card -> state.of(card.id()).stoodIn(boot, MISSING))
        .thenComparing(card -> !state.of(card.id()).seenIn(boot))
        .thenComparing(card -> !Objects.equals(card.facts().index(), index));
  }

  private Optional<Card> lastAt(int index) {
    return unlisted.stream()
        .filter(card -> isVacant(card.address()) && Objects.equals(card.facts().index(), index))
        .findFirst();
  }

  private Optional<Card> linkedButUnlisted(int index) {
    return listed.stream()
        .flatMap(card -> card.links().stream())
        .map(NvLink::peer)
        .filter(address -> fitsAt(index, address))
        .findFirst()
        .map(address -> Card.unlisted(null, Objects.requireNonNull(address)));
  }

  private boolean fitsAt(int index, @Nullable PciAddress address) {
    if (address == null) {
      return false;
    }
    for (Card card : listed) {
      PciAddress other = card.address();
      if (other != null
          && Integer.signum(address.compareTo(other))
              != Integer.compare(index, Objects.requireNonNull(card.index()))) {
        return false;
      }
    }
    return true;
  }

  private boolean isVacant(@Nullable PciAddress address) {
    return address == null || at(listed, address).isEmpty();
  }

  private boolean isListed(String id) {
    return listed.stream().anyMatch(card -> card.id().equals(id));
  }

  /** The first card at this address, which in an inventory is the one that the driver lists. */
  public static Optional<Card> at(List<Card> cards, PciAddress address) {
    return cards.stream().filter(card -> address.equals(card.address())).findFirst();
  }
}
