package gpukeeper.health.verdict;

import gpukeeper.health.Health;
import java.util.Comparator;
import java.util.List;

/** How it stands with a GPU or with the node. The gravest finding comes first. */
public record Verdict(Health health, boolean fenced, boolean quarantined, List<Finding> findings) {
  public static Verdict of(List<Finding> findings, boolean fenced, boolean quarantined) {
    return new Verdict(
        findings.stream().map(Finding::health).reduce(Health.HEALTHY, Health::worse),
        fenced,
        quarantined,
        findings.stream().sorted(Comparator.comparing(Finding::health).reversed()).toList());
  }
}
