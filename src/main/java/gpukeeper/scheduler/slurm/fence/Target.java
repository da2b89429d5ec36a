package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.Detection;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.SlurmJob;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * The verdicts in Slurm's terms.
 *
 * @param cardless the file at each index whose card has gone, even if that is forgotten since
 */
public record Target(NodeVerdicts verdicts, CardIndices cards, Map<Integer, String> cardless) {
  private static final int MOST_NAMED = 4;

  Target(NodeVerdicts verdicts, CardIndices cards) {
    this(verdicts, cards, Map.of());
  }

  static Target read(
      SlurmFence.Setup setup, Controller controller, String node, NodeVerdicts verdicts) {
    Path conf = GresConf.find(setup.environment());
    Detection detection = Detection.of(conf, setup.runFolder().path(), controller);
    Target target = new Target(verdicts, CardIndices.read(conf, node, verdicts.gpus(), detection));
    try {
      return target.withCardless(
          GresConf.read(conf, node), NodeRecord.read(setup.nodeFile()).cardless());
    } catch (IOException alreadyADoubt) {
      return target;
    }
  }

  /**
   * A file counts from when its card is gone until a card is there. One that merely matches no card
   * may be a MIG instance's or a guest's.
   */
  Target withCardless(GresConf conf, List<String> before) {
    List<String> files = conf.autoDetect().isEmpty() ? conf.gpuFiles() : List.of();
    Map<Integer, String> found = new TreeMap<>();
    for (int index = 0; index < files.size(); index++) {
      List<GpuVerdict> there = at(index);
      if (there.stream().noneMatch(gpu -> gpu.ref().isListed())
          && (before.contains(files.get(index)) || there.stream().anyMatch(GpuVerdict::fenced))) {
        found.put(index, files.get(index));
      }
    }
    // A gone card is given every file that matches no other.
    if (found.values().stream().filter(it -> !before.contains(it)).distinct().count()
        > gone().size()) {
      found.values().removeIf(it -> !before.contains(it) && new File(it).exists());
    }
    return new Target(verdicts, cards, found);
  }

  /** The fenced cards that the driver does not list. */
  List<GpuVerdict> gone() {
    return fenced().stream().filter(gpu -> !gpu.ref().isListed()).toList();
  }

  /** The files that no verdict speaks for any more. */
  List<String> forgotten() {
    return cardless.entrySet().stream()
        .filter(it -> at(it.getKey()).isEmpty())
        .map(Map.Entry::getValue)
        .distinct()
        .toList();
  }

  /** Whether the {@link #story} has a card or a file to name. */
  boolean hasStory() {
    return !fenced().isEmpty() || !forgotten().isEmpty();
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
    NavigableSet<Integer> wanted = new TreeSet<>(cardless.keySet());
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
    named += more > 0 ? "; and " + more + " more" : "";
    if (!forgotten().isEmpty()) {
      named +=
          "%sgres.conf lists %s without a card: put one in, or take that out and lower the node's Gres="
              .formatted(named.isEmpty() ? "" : "; ", String.join(",", forgotten()));
    }
    return named.isEmpty() ? "a fenced GPU is not known to work again" : named;
  }

  private List<GpuVerdict> at(int index) {
    return verdicts.gpus().stream().filter(gpu -> cards.of(gpu).contains(index)).toList();
  }

  private boolean mayLift(int index) {
    List<GpuVerdict> there = at(index);
    return there.isEmpty() ? verdicts.allKnown() : there.stream().allMatch(GpuVerdict::cleared);
  }
}
