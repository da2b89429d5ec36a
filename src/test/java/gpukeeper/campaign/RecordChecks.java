package gpukeeper.campaign;

import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.verdict.Finding;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import java.util.List;

/** A record is acknowledged when its command succeeds, or when a verdict shows its fault. */
final class RecordChecks {
  private final Disk disk;
  private List<LedgerRecord> before = List.of();

  RecordChecks(Disk disk) {
    this.disk = disk;
  }

  /** Writes a command's record. Returns whether it was acknowledged. */
  boolean commit(LedgerRecord entry) {
    boolean acknowledged = disk.commit(entry);
    Promise.NO_RECORD_IS_LOST.holds(
        !acknowledged || disk.records().contains(entry), () -> entry + " was not written");
    return acknowledged;
  }

  /** {@code node} is null while no daemon runs. */
  void check(NodeState node) {
    List<LedgerRecord> earlier = before;
    List<LedgerRecord> now = disk.records();
    before = now;
    Promise.NO_RECORD_IS_LOST.holds(
        now.size() >= earlier.size() && now.subList(0, earlier.size()).equals(earlier),
        () ->
            "the ledger has lost " + earlier.stream().filter(it -> !now.contains(it)).findFirst());
    if (node != null && !admitsDiskTrouble(node)) {
      node.gpus().forEach(gpu -> checkFaults(gpu, now));
    }
  }

  static boolean admitsDiskTrouble(NodeState node) {
    return node.notices().stream().anyMatch(it -> it.code().equals("state-folder"));
  }

  private static void checkFaults(GpuState gpu, List<LedgerRecord> records) {
    for (Finding finding : gpu.verdict().findings()) {
      if (finding.health() == Health.FAILED || finding.health() == Health.DEGRADED) {
        Promise.NO_RECORD_IS_LOST.holds(
            records.stream()
                .anyMatch(
                    entry ->
                        entry.card().equals(gpu.card().id())
                            && finding.code().equals(entry.code())
                            && entry.time().equals(finding.since())),
            () -> finding + " is shown, and is not in the ledger");
      }
    }
  }
}
