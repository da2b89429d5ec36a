package gpukeeper.daemon;

import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.DriverStatus.Cause;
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
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The verdicts as jobs feel them. A fence is no fault, and an application's Xid is no finding. */
final class CardFaults {
  private static final String MISMATCH = "driver-mismatch";
  private static final String NO_DRIVER = "no-driver";

  /** The node's faults that stop every card. A failed check or a missing neighbour stops none. */
  private static final Set<String> OF_EVERY_CARD =
      Stream.concat(NodeVerdicts.OF_EVERY_CARD.stream(), Stream.of(NO_DRIVER, MISMATCH))
          .collect(Collectors.toUnmodifiableSet());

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
          faults.add(
              new Standing(fault, sparesRunningJobs(finding.code(), state.driver().cause())));
        }
      }
    }
    return faults;
  }

  /** A running job has loaded its libraries, so only a driver that fails can stop it. */
  static boolean sparesRunningJobs(String code, @Nullable Cause driver) {
    return code.equals(MISMATCH)
        || (code.equals(NO_DRIVER) && driver != Cause.UNAVAILABLE && driver != Cause.CRASH);
  }
}
