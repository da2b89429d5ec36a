package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.Detection;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.SlurmJob;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The verdicts in Slurm's terms. */
public record Target(NodeVerdicts verdicts, CardIndices cards) {
  private static final int MOST_NAMED = 4;

  static Target read(
      SlurmFence.Setup setup, Controller controller, String node, NodeVerdicts verdicts) {
    Path conf = GresConf.find(setup.environment());
    Detection detection = Detection.of(conf, setup.runFolder().path(), controller);
    return new Target(verdicts, CardIndices.read(conf, node, verdicts.gpus(), detection));
  }

  /** The id of the card at each index whose jobs are past saving. */
  Map<Integer, String> ruined() {
    Map<Integer, String> ruined = new TreeMap<>();
    verdicts.gpus().stream()
        .filter(verdicts::ruinsJobsOn)
        .forEach(gpu -> cards.of(gpu).forEach(index -> ruined.put(index, gpu.id())));
    return ruined;
  }

  /** Why a fenced GPU has no index that could be held. */
  Optional<String> doubt() {
    return fenced().stream().flatMap(gpu -> cards.doubtAbout(gpu).stream()).findFirst();
  }

  /** Those that a permanent fence or the driver keeps from jobs need nothing more. */
  List<GpuVerdict> fenced() {
    return verdicts.fenced().stream().filter(cards::inReach).toList();
  }

  /** The indices to hold. A GPU of unknown health gets no fence, and loses none. */
  NavigableSet<Integer> indices(Set<Integer> standing) {
    NavigableSet<Integer> wanted = new TreeSet<>();
    fenced().forEach(gpu -> wanted.addAll(cards.of(gpu)));
    standing.stream().filter(index -> !mayLift(index)).forEach(wanted::add);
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

  /** The fenced GPUs and why, in one line. */
  String story() {
    List<GpuVerdict> fenced = fenced();
    String named =
        fenced.stream()
            .limit(MOST_NAMED)
            .map(GpuVerdict::whyFenced)
            .collect(Collectors.joining("; "));
    int more = fenced.size() - MOST_NAMED;
    return fenced.isEmpty()
        ? "a fenced GPU is not known to work again"
        : named + (more > 0 ? "; and " + more + " more" : "");
  }

  private boolean mayLift(int index) {
    List<GpuVerdict> there =
        verdicts.gpus().stream().filter(gpu -> cards.of(gpu).contains(index)).toList();
    return there.isEmpty() ? verdicts.allKnown() : there.stream().allMatch(GpuVerdict::cleared);
  }
}
