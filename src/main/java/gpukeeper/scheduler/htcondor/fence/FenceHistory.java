package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.health.LedgerRecord;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Keeps the ledger in step with the fence, also after a pass that was killed half-way. */
record FenceHistory(Journal journal) {
  private static final String FENCE = "htcondor-fence";
  private static final String UNFENCE = "htcondor-unfence";
  private static final String EVICT = "htcondor-evict";
  private static final String DRAIN = "htcondor-drain";
  private static final String RESUME = "htcondor-resume";
  private static final String RESTART = "htcondor-restart";

  /** Whether an operator's {@code forget} is the last word on the card. */
  boolean forgotten(String card) {
    try {
      return journal.entries().stream()
          .filter(entry -> entry.card().equals(card) && entry.type() != LedgerRecord.Type.ACTION)
          .reduce((earlier, later) -> later)
          .filter(entry -> entry.type() == LedgerRecord.Type.FORGET)
          .isPresent();
    } catch (EnforceException unreadable) {
      // It must not keep a new fence from going up. The end of the pass reports it.
      return false;
    }
  }

  /** As when the fence's file came with a disk image. {@code forget} refuses such a card. */
  boolean neverSaw(String card) {
    try {
      return journal.entries().stream()
          .noneMatch(
              entry -> entry.card().equals(card) && entry.type() != LedgerRecord.Type.ACTION);
    } catch (EnforceException unreadable) {
      return false;
    }
  }

  /** Records each fence that has begun or ended since the ledger last heard of it. */
  void record(FencedGpus held, boolean shut, NodeVerdicts verdicts) {
    Set<String> standing = journal.standing(FENCE, UNFENCE);
    if (shut && !standing.remove(LedgerRecord.NODE)) {
      String why = verdicts.failure().orElse("A fenced GPU cannot be told from the others");
      journal.record(LedgerRecord.NODE, FENCE, "Takes no GPU job: " + why);
    }
    for (String card : held.cards().keySet()) {
      if (!standing.remove(card)) {
        String causes =
            verdicts.gpu(card).stream()
                .flatMap(gpu -> gpu.causes().stream())
                .map(Cause::code)
                .distinct()
                .collect(Collectors.joining(", "));
        List<String> ids = held.idsOf(card);
        String names = ids.isEmpty() ? "" : " as " + String.join(", ", ids);
        journal.record(card, FENCE, "Out of the pool" + names + " (" + causes + ")");
      }
    }
    standing.forEach(card -> journal.record(card, UNFENCE, "No longer held out of the pool"));
  }

  void recordDrain(Drain drain) {
    boolean stood = !journal.standing(DRAIN, RESUME).isEmpty();
    if (drain.stands() && !stood) {
      journal.record(LedgerRecord.NODE, DRAIN, "Takes no job: " + drain.reason());
    } else if (stood && !drain.stands()) {
      journal.record(LedgerRecord.NODE, RESUME, "No longer drained");
    }
  }

  void recordRestart(String why) {
    journal.record(LedgerRecord.NODE, RESTART, why);
  }

  /** The cards, and the node, whose fence has ended since then and since our last restart. */
  Set<String> liftedSince(Instant time) {
    Set<String> cards = new TreeSet<>();
    for (LedgerRecord entry : journal.entries()) {
      if (entry.type() == LedgerRecord.Type.ACTION && RESTART.equals(entry.code())) {
        cards.clear();
      } else if (UNFENCE.equals(entry.code()) && entry.time().isAfter(time)) {
        cards.add(entry.card());
      }
    }
    return cards;
  }

  void recordEviction(String card, String job) {
    journal.record(card, EVICT, job + " was evicted");
  }
}
