package gpukeeper.scheduler.slurm;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.gpu.GpuRef;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Evidence of how slurmd really numbered the GPUs, which {@code AutoDetect} only asks for.
 *
 * @param seen the UUID that slurmd last named to our prolog for an index, as 26.05 does
 * @param lacksNvml whether Slurm is known to have no plugin for NVML; it may ask the controller
 */
public record Detection(Map<Integer, String> seen, BooleanSupplier lacksNvml) {
  private static final int MOST_GPUS = 64;

  /** What was seen under an earlier {@code gres.conf} is left out. */
  public static Detection of(Path slurmConf, Path runFolder, Controller controller) {
    long changed = slurmConf.resolveSibling("gres.conf").toFile().lastModified();
    Map<Integer, String> seen = new HashMap<>();
    for (int index = 0; index < MOST_GPUS; index++) {
      Path file = runFolder.resolve("slurm").resolve(index + ".uuid");
      try {
        if (file.toFile().lastModified() > changed) {
          seen.put(index, new String(SafeFiles.read(file), UTF_8).strip());
        }
      } catch (IOException gone) {
        // It is no evidence.
      }
    }
    return new Detection(seen, () -> lacksNvml(controller.config().getOrDefault("PluginDir", "")));
  }

  /**
   * The configuration with the detection that slurmd used. {@code full} stays where that is open.
   *
   * @throws IOException if no detection gives the numbers that were seen
   */
  GresConf resolve(GresConf conf, List<GpuRef> cards) throws IOException {
    boolean full = conf.autoDetect().equals("full");
    if (full || conf.autoDetect().equals("nvml")) {
      GresConf byBus = conf.detectedBy("nvml");
      GresConf fallback = conf.detectedBy(full ? "nvidia" : "");
      List<String> otherOrder = order(fallback, cards);
      if (!otherOrder.isEmpty() && !otherOrder.equals(order(byBus, cards))) {
        boolean busFits = fits(byBus, cards);
        if (busFits != fits(fallback, cards)) {
          return busFits ? byBus : fallback;
        }
        conf = lacksNvml.getAsBoolean() ? fallback : conf;
      }
    }
    if (!fits(conf, cards)) {
      throw new IOException("slurmd gives jobs other cards than gres.conf implies: restart slurmd");
    }
    return conf;
  }

  private boolean fits(GresConf conf, List<GpuRef> cards) {
    GresMap map = GresMap.of(conf, cards);
    return seen.entrySet().stream()
        .filter(it -> cards.stream().anyMatch(card -> card.id().equals(it.getValue())))
        .allMatch(it -> map.cardAt(it.getKey()).map(it.getValue()::equals).orElse(true));
  }

  private static List<String> order(GresConf conf, List<GpuRef> cards) {
    GresMap map = GresMap.of(conf, cards);
    return IntStream.range(0, map.size()).mapToObj(index -> map.cardAt(index).orElse("")).toList();
  }

  /** The folders are the controller's, so they count only if this node's plugins are there too. */
  private static boolean lacksNvml(String folders) {
    return has(folders, "gres_gpu.so") && !has(folders, "gpu_nvml.so");
  }

  private static boolean has(String folders, String plugin) {
    return Stream.of(folders.split(":", -1)).anyMatch(it -> Files.exists(Path.of(it, plugin)));
  }
}
