package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.slurm.GresConf;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * How the other cards get back to work while Slurm counts some that the driver no longer lists.
 * Slurm refuses a new count at run time. But slurmd asks of a {@code File=} only that it exists,
 * and placeholders can then hold its index like any other.
 *
 * @param standIns make the absent device files, which last until the next boot
 * @param wayOut for the operator, if slurmd is not there or is refused; empty if no card is gone
 */
public record GoneCards(List<Step.MakeDevice> standIns, String wayOut) {
  static final GoneCards NONE = new GoneCards(List.of(), "");

  private static final String DEVICE = "/dev/nvidia";

  static GoneCards read(Path slurmConf, String node, Target target) {
    List<GpuVerdict> gone = target.gone();
    try {
      return gone.isEmpty() && target.cardless().isEmpty()
          ? NONE
          : of(GresConf.read(slurmConf, node), node, target, gone);
    } catch (IOException alreadyADoubt) {
      return NONE;
    }
  }

  private static GoneCards of(GresConf conf, String node, Target target, List<GpuVerdict> gone)
      throws IOException {
    List<String> files = conf.gpuFiles();
    String without =
        "to run without " + (gone.size() + target.forgotten().size() == 1 ? "it" : "them") + ", ";
    // The other cards move up into a free minor, and so would change their types.
    boolean alike =
        conf.counts().size() == 1
            && target.verdicts().gpus().stream().allMatch(gpu -> gpu.ref().migUuids().isEmpty());
    if (files.isEmpty()) {
      long listed = target.verdicts().gpus().stream().filter(gpu -> gpu.ref().isListed()).count();
      String type = conf.counts().keySet().stream().findFirst().orElse("");
      String gres = "gpu:" + (type.isEmpty() ? "" : type + ":");
      String change =
          alike && listed < conf.count()
              ? "change %s%d to %s%d in the Gres= of %s"
                  .formatted(gres, conf.count(), gres, listed, node)
              : "give " + node + " the Gres= that `slurmd -C` prints there";
      return new GoneCards(
          List.of(), without + change + " in slurm.conf, and restart slurmctld and slurmd");
    }
    List<String> absent = files.stream().filter(it -> !Files.exists(Path.of(it))).toList();
    Set<Integer> held = target.indices(Set.of());
    if (conf.autoDetect().isEmpty()
        && (absent.isEmpty() || (alike && absent.size() < files.size()))
        && absent.stream()
            .allMatch(it -> it.matches(DEVICE + "\\d{1,3}") && held.contains(files.indexOf(it)))) {
      return new GoneCards(standIns(files, absent), without + "start slurmd");
    }
    String cards =
        gone.stream().map(gpu -> GpuRef.shortId(gpu.id())).collect(Collectors.joining(","));
    return new GoneCards(
        List.of(),
        without
            + (alike && !gone.isEmpty()
                ? "use the lines that `gpukeeper setup slurm --exclude " + cards + "` prints"
                : "list the others in gres.conf by the files that `gpukeeper locate` shows, and"
                    + " lower the Gres= of "
                    + node));
  }

  /** Each is what the driver would make, and so serves the card if that comes back. */
  private static List<Step.MakeDevice> standIns(List<String> files, List<String> absent)
      throws IOException {
    List<Step.MakeDevice> steps = new ArrayList<>();
    for (String file : absent) {
      String sibling = files.stream().filter(it -> !absent.contains(it)).findFirst().orElseThrow();
      Map<String, Object> like = Files.readAttributes(Path.of(sibling), "unix:mode,rdev");
      steps.add(
          new Step.MakeDevice(
              file,
              (int) like.getOrDefault("mode", 0) & 0666,
              ((long) like.getOrDefault("rdev", 0L) >> 8) & 0xfff,
              Integer.parseInt(file.substring(DEVICE.length()))));
    }
    return steps;
  }
}
