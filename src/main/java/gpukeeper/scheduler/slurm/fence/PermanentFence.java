package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.GresMap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * The lines that keep cards from every job for good. Slurm denies a job only the device files that
 * {@code gres.conf} lists, so the cards stay listed, under a name that no job asks for.
 *
 * @param cards for people
 * @param gresConf in place of the node's GPU lines
 * @param nodeGres in place of the GPUs in the node's {@code Gres=}
 */
public record PermanentFence(
    String node, List<String> cards, List<String> gresConf, String nodeGres) {
  private static final String TEXT =
      """
      # The permanent fence of %1$s, for %2$s.
      # These replace lines that you have, so they are comments here. Drain the node and let its
      # jobs end first: Slurm kills them when the count falls. Then restart slurmctld and slurmd.
      # In gres.conf, in place of this node's GPU lines (carry over any Cores= and Links=):
      %3$s
      # In slurm.conf, with your other values kept:
      #slurm.conf: GresTypes=gpu,fenced
      #slurm.conf: NodeName=%1$s Gres=%4$s
      # Without the next two, jobs still get those cards.
      #slurm.conf: TaskPlugin=task/cgroup
      #cgroup.conf: ConstrainDevices=yes
      """;

  /**
   * Cards that {@code gres.conf} already leaves out or renames are fenced too.
   *
   * @param out the ids of the cards that are out for good
   */
  public static PermanentFence of(
      String node, GresConf conf, List<GpuVerdict> gpus, Set<String> out) {
    // File= lines say which cards jobs get, also where a gone one leaves AutoDetect's order open.
    GresMap detected = CardIndices.map(conf, gpus);
    boolean byFiles = detected.doubt().isPresent() && !conf.gpuFiles().isEmpty();
    GresMap map = byFiles ? CardIndices.map(conf.detectedBy(""), gpus) : detected;
    Map<String, SortedSet<Integer>> kept = new LinkedHashMap<>();
    SortedSet<Integer> denied = new TreeSet<>();
    List<String> titles = new ArrayList<>();
    List<GpuVerdict> inSlurmsOrder =
        gpus.stream()
            .sorted(
                Comparator.comparing(
                    gpu -> map.indicesOf(gpu.id()).stream().findFirst().orElse(-1)))
            .toList();
    for (GpuVerdict gpu : inSlurmsOrder) {
      Integer minor = gpu.ref().minor();
      List<Integer> indices = map.indicesOf(gpu.id());
      boolean goes = out.contains(gpu.id()) || (indices.isEmpty() && map.doubt().isEmpty());
      if (goes) {
        titles.add(gpu.title());
      }
      if (goes && !gpu.ref().isListed()) {
        requireTypesInPlace(conf, gpu, gpus);
        // It has no device file, and slurmd does not start while a listed one is absent.
        continue;
      }
      if (minor == null || !gpu.ref().migUuids().isEmpty() || (!goes && indices.isEmpty())) {
        throw new EnforceException(
            "The lines for %s cannot be worked out: %s. Write them by hand, as docs/slurm.md shows."
                .formatted(gpu.title(), map.doubt().orElse("it uses MIG, or has never answered")));
      }
      (goes ? denied : kept.computeIfAbsent(typeOf(conf, minor), type -> new TreeSet<>()))
          .add(minor);
    }
    String line = "NodeName=" + node + " ";
    List<String> lines = new ArrayList<>(List.of(line + "AutoDetect=off"));
    StringJoiner counts = new StringJoiner(",");
    kept.forEach(
        (type, minors) -> {
          lines.add(
              line + "Name=gpu " + (type.isEmpty() ? "" : "Type=" + type + " ") + files(minors));
          counts.add("gpu:" + (type.isEmpty() ? "" : type + ":") + minors.size());
        });
    if (!denied.isEmpty()) {
      lines.add(line + "Name=fenced " + files(denied));
      counts.add("fenced:" + denied.size());
    }
    return new PermanentFence(node, titles, lines, counts.toString());
  }

  /** All of it is comment, so that it can go into {@code slurm.conf} with the rest. */
  public String text() {
    return TEXT.formatted(
        node,
        String.join(", ", cards),
        gresConf.stream().map(line -> "#gres.conf: " + line).collect(Collectors.joining("\n")),
        nodeGres);
  }

  private static void requireTypesInPlace(GresConf conf, GpuVerdict gone, List<GpuVerdict> gpus) {
    Integer minor = gone.ref().minor();
    if (conf.counts().size() > 1
        && minor != null
        && gpus.stream().anyMatch(gpu -> gpu.ref().isListed() && minor.equals(gpu.ref().minor()))) {
      throw new EnforceException(
          "Without %s the other cards have moved to other device files, so the types in gres.conf no longer fit. List each card there with the file that `gpukeeper locate` shows, and lower the node's Gres=."
              .formatted(gone.title()));
    }
  }

  private static String typeOf(GresConf conf, int minor) {
    return conf.devices().stream()
        .filter(device -> device.name().equals("gpu") && !device.type().isEmpty())
        .filter(device -> device.file().equals("/dev/nvidia" + minor))
        .map(GresConf.Device::type)
        .findFirst()
        .orElseGet(() -> onlyType(conf));
  }

  private static String onlyType(GresConf conf) {
    if (conf.counts().size() > 1) {
      throw new EnforceException(
          "The node has GPUs of several types, and gres.conf does not say which is which. List them"
              + " there with Type= and File=, and run this again.");
    }
    return conf.counts().keySet().stream().findFirst().orElse("");
  }

  private static String files(SortedSet<Integer> minors) {
    if (minors.size() == 1) {
      return "File=/dev/nvidia" + minors.first();
    }
    StringJoiner ranges = new StringJoiner(",", "File=/dev/nvidia[", "]");
    for (int first : minors) {
      if (!minors.contains(first - 1)) {
        int last = first;
        while (minors.contains(last + 1)) {
          last++;
        }
        ranges.add(last == first ? "" + first : first + "-" + last);
      }
    }
    return ranges.toString();
  }
}
