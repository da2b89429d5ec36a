package gpukeeper.health;

import gpukeeper.gpu.PciAddress;
import gpukeeper.health.GpuHistory.Filed;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the ledger's records add up to. It is the same however often they are read again. */
public final class LedgerState {
  private final Map<String, GpuHistory> histories = new TreeMap<>();
  private final Map<PciAddress, Filed> givenUp = new HashMap<>();
  private final Map<String, Filed> lastForgotten = new HashMap<>();
  private final Map<PciAddress, Filed> awaitingTest = new HashMap<>();
  private @Nullable Filed lastFromKernel;
  private long places;

  public void apply(LedgerRecord entry) {
    Filed filed = new Filed(places++, entry);
    if (entry.sequence() != null && entry.sequence() >= kernelSequence(entry.boot())) {
      lastFromKernel = filed;
    }
    if (entry.type() == LedgerRecord.Type.RELEASE || entry.isPassedTest()) {
      awaitingTest.values().removeIf(wait -> wait.entry().card().equals(entry.card()));
    } else if (ServiceRecords.BY_GATE.equals(entry.part())
        && ServiceRecords.TEST_AWAITED.equals(entry.code())
        && entry.address() != null) {
      awaitingTest.put(entry.address(), filed);
    }
    if (entry.type() == LedgerRecord.Type.FORGET) {
      histories.remove(entry.card());
      lastForgotten.put(entry.card(), filed);
      if (entry.address() != null) {
        givenUp.put(entry.address(), filed);
      }
    } else if (entry.type() != LedgerRecord.Type.ACTION
        || DrainRecords.include(entry)
        || ServiceRecords.include(entry)
        || BrakeRecords.include(entry)
        || Baseline.isConcerned(entry)) {
      histories.computeIfAbsent(entry.card(), card -> new GpuHistory()).add(filed);
    }
  }

  /** An empty one if nothing is known of the card. */
  public GpuHistory of(String card) {
    return Objects.requireNonNullElseGet(histories.get(card), GpuHistory::new);
  }

  /** Every card that was seen and not forgotten, by id. */
  public Map<String, CardFacts> cards() {
    Map<String, CardFacts> cards = new LinkedHashMap<>();
    histories.forEach((id, history) -> history.facts().ifPresent(facts -> cards.put(id, facts)));
    return cards;
  }

  public boolean forgot(String card) {
    return lastForgotten.containsKey(card);
  }

  /** Whether a card at this address was forgotten, so that a dead device there is no news. */
  public boolean gaveUp(PciAddress address) {
    return givenUp.containsKey(address);
  }

  /** The gate's wait for the last card that failed here, also if that card is forgotten. */
  public Optional<Filed> awaitingTestAt(PciAddress address) {
    return Optional.ofNullable(awaitingTest.get(address));
  }

  /** The last kernel record of this boot that has had its effect, or -1. */
  public long kernelSequence(String boot) {
    LedgerRecord entry = lastFromKernel == null ? null : lastFromKernel.entry();
    return entry != null && entry.boot().equals(boot) && entry.sequence() != null
        ? entry.sequence()
        : -1;
  }

  /** The places, counted from 0, of the records without which this state would differ. */
  public Set<Long> placesThatCount() {
    return Stream.of(
            histories.values().stream().flatMap(GpuHistory::all),
            givenUp.values().stream(),
            awaitingTest.values().stream(),
            lastForgotten.values().stream(),
            Stream.ofNullable(lastFromKernel))
        .flatMap(part -> part)
        .map(Filed::place)
        .collect(Collectors.toSet());
  }
}
