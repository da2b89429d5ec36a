package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.health.Health;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.SlurmJob;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The verdicts in Slurm's terms. */
public record Target(NodeVerdicts verdicts, CardIndices cards) {
  private static final int MOST_NAMED = 4;

  /** Those that a permanent fence or the driver keeps from jobs need nothing more. */
  public List<GpuVerdict> fenced() {
    return verdicts.gpus().stream().filter(gpu -> gpu.fenced() && cards.inReach(gpu)).toList();
  }

  /** The indices to hold. A GPU of unknown health gets no fence, and loses none. */
  public NavigableSet<Integer> indices(List<SlurmJob> placeholders) {
    NavigableSet<Integer> wanted = new TreeSet<>();
    fenced().forEach(gpu -> wanted.addAll(cards.of(gpu)));
    kept(placeholders).stream().filter(index -> !mayLift(index)).forEach(wanted::add);
    return wanted;
  }

  /** The indices that these placeholders hold, or are queued for. */
  static Set<Integer> kept(List<SlurmJob> placeholders) {
    return placeholders.stream()
        .flatMap(
            job ->
                Placeholder.of(job.comment()).keeps().stream()
                    .filter(index -> job.pending() || job.gpus().contains(index)))
        .collect(Collectors.toSet());
  }

  /** Whether there is a verdict on the node and on every GPU. Only then may a drain end. */
  boolean allKnown() {
    return !verdicts.gpus().isEmpty()
        && verdicts.causes().stream().allMatch(cause -> cause.health().works())
        && verdicts.gpus().stream().allMatch(gpu -> gpu.fenced() || gpu.cleared());
  }

  Optional<String> nodeFailure() {
    return verdicts.causes().stream()
        .filter(cause -> cause.health() == Health.FAILED)
        .map(Cause::meaning)
        .findFirst();
  }

  /** The fenced GPUs and why, in one line. */
  String story() {
    List<GpuVerdict> fenced = fenced();
    String named =
        fenced.stream().limit(MOST_NAMED).map(Target::story).collect(Collectors.joining("; "));
    int more = fenced.size() - MOST_NAMED;
    return fenced.isEmpty()
        ? "a fenced GPU is not known to work again"
        : named + (more > 0 ? "; and " + more + " more" : "");
  }

  private static String story(GpuVerdict gpu) {
    return gpu.causes().stream()
        .filter(cause -> cause.health() == Health.FAILED || isFence(cause))
        .findFirst()
        .map(cause -> gpu.title() + ": " + cause.meaning())
        .orElse(gpu.title() + " is fenced");
  }

  private static boolean isFence(Cause cause) {
    return List.of("quarantined", "repeat-offender", "fenced-with-peer").contains(cause.code());
  }

  private boolean mayLift(int index) {
    List<GpuVerdict> there =
        verdicts.gpus().stream().filter(gpu -> cards.of(gpu).contains(index)).toList();
    return there.isEmpty() ? allKnown() : there.stream().allMatch(GpuVerdict::cleared);
  }
}
