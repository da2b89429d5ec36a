package gpukeeper.daemon;

import gpukeeper.health.Health;
import gpukeeper.health.verdict.Finding;
import gpukeeper.jobs.FaultAttribution.Standing;
import gpukeeper.jobs.JobFault;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The verdicts as jobs feel them. A fence is no fault, and an application's Xid is no finding. */
final class CardFaults {
  private static final String MISMATCH = "driver-mismatch";

  /** The node's faults that stop every card. A failed check or a missing neighbour stops none. */
  private static final Set<String> OF_EVERY_CARD =
      Set.of(
          "driver-silent",
          "no-driver",
          MISMATCH,
          "node-reboot-required",
          "nvswitch-fatal",
          "fabric-failed");

  private CardFaults() {}

  static List<Standing> of(NodeState state) {
    List<Finding> shared =
        state.verdict().findings().stream()
            .filter(finding -> OF_EVERY_CARD.contains(finding.code()))
            .toList();
    List<Standing> faults = new ArrayList<>();
    for (GpuState gpu : state.gpus()) {
      for (Finding finding :
          Stream.concat(gpu.verdict().findings().stream(), shared.stream()).toList()) {
        Instant since = finding.since();
        boolean failed = finding.health() == Health.FAILED;
        if (since != null && (failed || finding.health() == Health.DEGRADED)) {
          JobFault.Health health = failed ? JobFault.Health.FAILED : JobFault.Health.DEGRADED;
          JobFault fault = new JobFault(gpu.card().id(), finding.code(), since, health);
          faults.add(new Standing(fault, finding.code().equals(MISMATCH)));
        }
      }
    }
    return faults;
  }
}
