package gpukeeper.api;

import gpukeeper.health.Health;
import gpukeeper.health.verdict.Fence;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.RuleFences;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link Report} whose change calls for a pass of {@code enforce}. Readings, times
 * and passing degradations are left out. The names of the components are part of the stored format.
 *
 * @param faults the codes of the node's own failures, but for those whose fence is withheld
 */
public record FenceSummary(int version, String boot, List<String> faults, List<Gpu> gpus) {
  private static final int VERSION = 1;

  /**
   * One GPU, with the codes of its failures.
   *
   * @param awaitsTest false while a command holds it, so that the hold's end starts a pass
   */
  public record Gpu(
      String id,
      @Nullable Integer index,
      boolean works,
      boolean fenced,
      boolean quarantined,
      List<String> faults,
      List<String> migUuids,
      boolean awaitsTest) {}

  public static FenceSummary of(Report node) {
    return new FenceSummary(
        VERSION,
        node.boot(),
        failures(node.findings()).stream()
            .filter(code -> !(node.withholdsFences() && RuleFences.isByRule(code)))
            .toList(),
        node.gpus().stream().map(FenceSummary::gpu).toList());
  }

  private static Gpu gpu(GpuReport gpu) {
    return new Gpu(
        gpu.id(),
        gpu.index(),
        gpu.health().works(),
        gpu.fenced(),
        gpu.quarantined(),
        failures(gpu.findings()),
        gpu.migInstances().stream().map(GpuReport.Mig::uuid).toList(),
        gpu.has(Fence.AWAITING_TEST) && !gpu.has(Fence.HELD));
  }

  private static List<String> failures(List<Finding> findings) {
    return findings.stream()
        .filter(finding -> finding.health() == Health.FAILED)
        .map(Finding::code)
        .toList();
  }
}
