package gpukeeper.health.detect;

import gpukeeper.gpu.KernelEvent;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Counts each Xid once, though it may take several kernel lines and come through NVML as well. */
public final class XidCounter {
  /** The two reports of one Xid arrive within this time of each other. */
  private static final long PAIRING = Duration.ofSeconds(10).toNanos();

  private static final long BURST_MICROSECONDS = 1_000_000;
  private static final long EVENT_BURST = Duration.ofMillis(250).toNanos();

  /** Bounds the series of one card. Further numbers are counted together. */
  private static final int MOST_NUMBERS = 64;

  private static final String OTHER = "other";

  private final Map<String, Map<String, Tally>> byCard = new HashMap<>();

  private final Map<String, Integer> last = new HashMap<>();

  /** Goes on from the counts that an earlier daemon reached in this boot. */
  public XidCounter(Map<String, Map<String, Long>> soFar) {
    soFar.forEach((card, counts) -> counts.forEach((xid, count) -> tally(card, xid).count = count));
  }

  void fromKernel(String card, KernelEvent line, long nanos) {
    Tally tally = tally(card, String.valueOf(line.number()));
    tally.lineAt = nanos;
    KernelEvent first = tally.firstLine;
    boolean sameFault =
        first != null
            && first.number() == line.number()
            && first.pid() == line.pid()
            && Math.abs(line.microseconds() - first.microseconds()) < BURST_MICROSECONDS
            && !first.text().equals(line.text());
    if (!sameFault) {
      tally.firstLine = line;
      last.put(card, line.number());
      tally.report(1, nanos);
    }
  }

  void fromDriver(String card, int xid, long nanos) {
    Tally tally = tally(card, String.valueOf(xid));
    if (tally.eventAt == null || nanos - tally.eventAt > EVENT_BURST) {
      tally.eventAt = nanos;
      last.put(card, xid);
      tally.report(-1, nanos);
    }
  }

  boolean kernelToldSince(String card, int xid, long nanos) {
    Tally tally = byCard.getOrDefault(card, Map.of()).get(String.valueOf(xid));
    return tally != null && tally.lineAt != null && tally.lineAt - nanos >= 0;
  }

  /** The card's latest Xid since the daemon started, or 0. */
  public int last(String card) {
    return last.getOrDefault(card, 0);
  }

  /** By card and Xid. */
  public Map<String, Map<String, Long>> counts() {
    Map<String, Map<String, Long>> counts = new TreeMap<>();
    byCard.forEach(
        (card, tallies) ->
            tallies.forEach(
                (xid, tally) ->
                    counts.computeIfAbsent(card, unused -> new TreeMap<>()).put(xid, tally.count)));
    return counts;
  }

  private Tally tally(String card, String xid) {
    Map<String, Tally> tallies = byCard.computeIfAbsent(card, unused -> new HashMap<>());
    boolean room = tallies.size() < MOST_NUMBERS || tallies.containsKey(xid);
    return tallies.computeIfAbsent(room ? xid : OTHER, unused -> new Tally());
  }

  private static final class Tally {
    long count;
    @Nullable KernelEvent firstLine;
    @Nullable Long eventAt;
    @Nullable Long lineAt;

    /** Reports that await their twin: above 0 from the kernel, below 0 from NVML. */
    private long unpaired;

    private long reportedAt;

    void report(int side, long nanos) {
      if (nanos - reportedAt > PAIRING) {
        unpaired = 0;
      }
      if (unpaired * side >= 0) {
        count++;
      }
      unpaired += side;
      reportedAt = nanos;
    }
  }
}
