package gpukeeper.maintenance;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import gpukeeper.installation.LedgerClient;
import gpukeeper.installation.OneShotScan;
import gpukeeper.util.Failure;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The open faults that a reset ends. A state, such as a pending remap, ends by the readings. */
record FaultsToReset(Hold hold, List<LedgerRecord> faults) {
  /** For a line of the kernel log to reach the daemon's report. */
  private static final Duration LOG_DELAY = Duration.ofMillis(500);

  static FaultsToReset of(Hold hold, List<String> cards) {
    Rules rules = hold.installation.settings.policy().rules();
    LedgerClient ledger = hold.ledger();
    String boot = hold.installation.now().boot();
    List<LedgerRecord> faults = new ArrayList<>();
    for (String card : cards) {
      for (Filed fault : ledger.history(card).openFaults(rules.countingIn(boot))) {
        Rule rule = rules.get(String.valueOf(fault.entry().code()));
        if (rule.isEvent() && rule.remedy() == Remedy.RESET) {
          faults.add(fault.entry());
        }
      }
    }
    return new FaultsToReset(hold, faults);
  }

  /** How often each has come. An Xid whose fault is open leaves no other trace. */
  Map<String, Long> xids(Duration patience) {
    Map<String, Long> counts = new TreeMap<>();
    if (faults.isEmpty()) {
      return counts;
    }
    Instant settled = Instant.now().plus(LOG_DELAY);
    Report node;
    try {
      node =
          new DaemonClient(hold.installation.runFolder)
              .await(report -> report.time().isAfter(settled), patience)
              .orElseGet(() -> OneShotScan.of(hold.installation, false, true, null).report());
    } catch (Failure e) {
      hold.note.accept("An Xid during the reset may have gone unseen. " + e.getMessage());
      return counts;
    }
    for (LedgerRecord fault : faults) {
      node.gpu(fault.card()).stream()
          .flatMap(gpu -> gpu.xids().entrySet().stream())
          .filter(xid -> ("xid-" + xid.getKey()).equals(fault.code()))
          .forEach(xid -> counts.merge("Xid " + xid.getKey(), xid.getValue(), Long::sum));
    }
    return counts;
  }

  void clear() {
    for (LedgerRecord fault : faults) {
      hold.change.make(
          LedgerRecord.Type.CLEARED,
          hold.ref(fault.card()),
          fault.code(),
          "The card was reset",
          cleared -> cleared.ofPart(fault.part()),
          node -> true);
    }
  }
}
