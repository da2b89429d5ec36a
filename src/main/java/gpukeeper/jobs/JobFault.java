package gpukeeper.jobs;

import gpukeeper.gpu.GpuRef;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * A fault of a card that a job held. The names of the components are part of the API and of the
 * stored format.
 *
 * @param card the whole card, also where the job had one instance of it, or the fault is the node's
 * @param time that of the fault's record in the ledger
 */
public record JobFault(String card, String code, Instant time, Health health) {
  private static final Set<String> LOSSES = Set.of("lost", "off-the-bus", "xid-79", "missing");

  /** What the fault made of the card. */
  public enum Health {
    DEGRADED,
    FAILED
  }

  public JobFault {
    List.of(card, code, time, health).forEach(Objects::requireNonNull);
  }

  public boolean isFailure() {
    return health == Health.FAILED;
  }

  /** Whether the card has left the node, so that it does nothing whatever its counter says. */
  boolean isLoss() {
    return LOSSES.contains(code);
  }

  /** The first failure of each card that failed, as {@code CARD/CODE/TIME} for the scripts. */
  public static List<String> failedCards(Collection<JobFault> faults) {
    Set<String> cards = new HashSet<>();
    return faults.stream()
        .filter(JobFault::isFailure)
        .sorted(Comparator.comparing(JobFault::time))
        .filter(fault -> cards.add(fault.card))
        .map(JobFault::word)
        .toList();
  }

  private String word() {
    return GpuRef.shortId(card) + "/" + code + "/" + time.truncatedTo(ChronoUnit.SECONDS);
  }
}
