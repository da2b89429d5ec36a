package gpukeeper.scheduler.slurm;

import gpukeeper.enforce.GpuVerdict;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Which of Slurm's indices must be held to keep jobs off each card. A card with neither indices nor
 * a doubt is out of every job's reach already.
 *
 * @param size how many indices the configuration files give the node
 * @param doubts for each card that no placeholder can protect, why
 */
public record CardIndices(
    int size, Map<String, List<Integer>> indices, Map<String, String> doubts) {

  static final String LEFT_OUT = "it is left out of gres.conf, which keeps no job off it";
  static final String NOT_DENIED =
      "gres.conf lists it under another name, which needs task/cgroup and ConstrainDevices=yes";

  /** Files that cannot be read put every card in doubt. */
  public static CardIndices read(
      Path slurmConf, String node, List<GpuVerdict> gpus, Detection detection) {
    try {
      return of(conf(slurmConf, node, gpus, detection), deniesDevices(slurmConf), gpus);
    } catch (IOException e) {
      Map<String, String> doubts = new HashMap<>();
      gpus.forEach(gpu -> doubts.put(gpu.id(), String.valueOf(e.getMessage())));
      return new CardIndices(0, Map.of(), doubts);
    }
  }

  /** The node's files, as slurmd took them. */
  public static GresConf conf(
      Path slurmConf, String node, List<GpuVerdict> gpus, Detection detection) throws IOException {
    return detection.resolve(
        GresConf.read(slurmConf, node), gpus.stream().map(GpuVerdict::ref).toList());
  }

  /** Whether a job can open only those of gres.conf's device files that it was given. */
  public static boolean deniesDevices(Path slurmConf) throws IOException {
    return ConfFile.value(ConfFile.read(slurmConf), "taskplugin").contains("cgroup")
        && ConfFile.value(ConfFile.readBeside(slurmConf, "cgroup.conf"), "constraindevices")
            .matches("(?i)yes|true|up|1");
  }

  public static GresMap map(GresConf conf, List<GpuVerdict> gpus) {
    return GresMap.of(conf, gpus.stream().map(GpuVerdict::ref).toList());
  }

  public static CardIndices of(GresConf conf, boolean deniesDevices, List<GpuVerdict> gpus) {
    GresMap map = map(conf, gpus);
    Map<String, List<Integer>> indices = new HashMap<>();
    gpus.forEach(gpu -> indices.put(gpu.id(), map.indicesOf(gpu.id())));
    List<GpuVerdict> unmapped =
        gpus.stream().filter(gpu -> map.indicesOf(gpu.id()).isEmpty()).toList();
    List<Integer> vacant = map.vacant();
    boolean onlyDeadOnesLeft =
        !vacant.isEmpty()
            && unmapped.stream().allMatch(gpu -> !gpu.ref().isListed() || gpu.ref().minor() == null)
            && unmapped.stream().allMatch(GpuVerdict::fenced);
    int lastInUse =
        gpus.stream()
            .filter(gpu -> !unmapped.contains(gpu))
            .mapToInt(gpu -> Objects.requireNonNullElse(gpu.ref().index(), -1))
            .max()
            .orElse(-1);
    Map<String, String> doubts = new HashMap<>();
    for (GpuVerdict gpu : unmapped) {
      Integer index = gpu.ref().index();
      boolean renamed = conf.renames(gpu.ref());
      if (renamed && deniesDevices) {
        continue;
      }
      if (onlyDeadOnesLeft) {
        // The device files that no working card has can only be those of the cards that are gone.
        indices.put(gpu.id(), vacant);
      } else if (map.doubt().isPresent()) {
        doubts.put(gpu.id(), map.doubt().get());
      } else if (index != null && index < lastInUse) {
        // Slurm numbers its GPUs from 0, and CUDA applies those numbers to all that it can open.
        doubts.put(gpu.id(), renamed ? NOT_DENIED : LEFT_OUT);
      }
    }
    return new CardIndices(map.size(), indices, doubts);
  }

  public List<Integer> of(GpuVerdict gpu) {
    return indices.getOrDefault(gpu.id(), List.of());
  }

  public Optional<String> doubtAbout(GpuVerdict gpu) {
    return Optional.ofNullable(doubts.get(gpu.id()));
  }

  /** Whether a job could get the card, if nothing were done. */
  public boolean inReach(GpuVerdict gpu) {
    return !of(gpu).isEmpty() || doubts.containsKey(gpu.id());
  }
}
