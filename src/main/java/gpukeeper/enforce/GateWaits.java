package gpukeeper.enforce;

import gpukeeper.api.DaemonClient;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.verdict.Fence;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Failure;
import java.util.List;

/** With no daemon to write them down, the gate's waits would end with the boot. */
final class GateWaits {
  private GateWaits() {}

  static void keep(Installation installation, NodeVerdicts verdicts) {
    List<GpuVerdict> waiting =
        verdicts.gpus().stream().filter(gpu -> gpu.has(Fence.AWAITING_TEST)).toList();
    if (waiting.isEmpty() || new DaemonClient(installation.runFolder).ifRunning().isPresent()) {
      return;
    }
    try {
      LedgerClient ledger = new LedgerClient(installation, toldByOtherCommands -> {});
      for (GpuVerdict gpu : waiting) {
        if (ledger.history(gpu.id()).service.awaitedTest(true).isEmpty()) {
          ledger.add(
              LedgerRecord.Type.ACTION,
              gpu.ref(),
              ServiceRecords.TEST_AWAITED,
              gpu.causes().stream()
                  .filter(Cause::isFailure)
                  .findFirst()
                  .map(cause -> "it failed with " + cause.code())
                  .orElse("another card failed in this slot"),
              action -> ServiceRecords.awaited(action, ServiceRecords.BY_GATE));
        }
      }
    } catch (Failure e) {
      throw new EnforceException(String.valueOf(e.getMessage()));
    }
  }
}
