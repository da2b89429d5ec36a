package gpukeeper.scheduler.slurm;

import gpukeeper.gpu.GpuRef;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What {@code slurm.conf} and {@code gres.conf} say about one node's GPUs. Names and types are in
 * lower case, and no type is the empty text.
 *
 * @param autoDetect such as {@code nvml}; empty when it is off
 * @param counts the node's {@code Gres=} GPUs by type, in the order written
 * @param devices every device of {@code gres.conf}, also those that are no GPU
 */
public record GresConf(String autoDetect, Map<String, Integer> counts, List<Device> devices) {
  private static final int MOST_DEVICES = 4096;
  private static final Pattern GPUS =
      Pattern.compile("gpu(?::(?!no_consume|\\d+$)([^:]+))?(?::no_consume)?(?::(\\d{1,4}))?");

  /**
   * One device of {@code gres.conf}.
   *
   * @param file of several, as for a MIG instance, the first
   */
  public record Device(String name, String type, String file) {}

  /** The {@code slurm.conf} that Slurm's own programs would read, also on a configless node. */
  public static Path find(Map<String, String> environment) {
    String chosen = environment.getOrDefault("SLURM_CONF", "");
    if (!chosen.isEmpty()) {
      return Path.of(chosen);
    }
    List<Path> usual =
        List.of(
            Path.of("/etc/slurm/slurm.conf"),
            Path.of("/etc/slurm-llnl/slurm.conf"),
            Path.of("/usr/local/etc/slurm.conf"),
            Path.of("/run/slurm/conf/slurm.conf"));
    return usual.stream().filter(Files::exists).findFirst().orElse(usual.get(0));
  }

  /** Reads {@code slurmConf} and the {@code gres.conf} beside it. It needs no privilege. */
  public static GresConf read(Path slurmConf, String node) throws IOException {
    try {
      return of(ConfFile.read(slurmConf), ConfFile.readBeside(slurmConf, "gres.conf"), node);
    } catch (IllegalArgumentException | IOException e) {
      String cause = e instanceof IOException io ? SafeFiles.explain(io) : e.getMessage();
      throw new IOException(
          "Cannot read the GPUs from " + slurmConf + " and its gres.conf: " + cause, e);
    }
  }

  /** From the two files' lines. Throws IllegalArgumentException at a list that makes no sense. */
  static GresConf of(List<Map<String, String>> slurm, List<Map<String, String>> gres, String node) {
    // Slurm takes the lines for all nodes first, wherever they stand.
    List<Map<String, String>> ours =
        gres.stream()
            .filter(line -> !line.containsKey("nodename") || names(line, node))
            .sorted(Comparator.comparing(line -> line.containsKey("nodename")))
            .toList();
    String detect = lower(ConfFile.value(ours, "autodetect"));
    return new GresConf(detect.equals("off") ? "" : detect, counts(slurm, node), devices(ours));
  }

  public GresConf detectedBy(String plugin) {
    return new GresConf(plugin, counts, devices);
  }

  /** How many GPUs {@code slurm.conf} gives the node. None if it does not list the node. */
  public int count() {
    return counts.values().stream().mapToInt(Integer::intValue).sum();
  }

  /** The GPUs' files, as slurmd orders them before any detection: by type, and cut to the count. */
  public List<String> gpuFiles() {
    List<Device> gpus = devices.stream().filter(device -> device.name().equals("gpu")).toList();
    if (counts.isEmpty()) {
      return gpus.stream().map(Device::file).toList();
    }
    List<String> files = new ArrayList<>();
    counts.forEach(
        (type, count) ->
            gpus.stream()
                .filter(gpu -> type.isEmpty() || type.equals(gpu.type()))
                .limit(count)
                .forEach(gpu -> files.add(gpu.file())));
    return files;
  }

  /** Whether it lists the card under a name that no GPU job asks for. */
  public boolean renames(GpuRef gpu) {
    return devices.stream()
        .filter(device -> !List.of("gpu", "shard", "mps").contains(device.name()))
        .anyMatch(
            device -> gpu.minor() != null && device.file().equals("/dev/nvidia" + gpu.minor()));
  }

  private static boolean names(Map<String, String> line, String node) {
    return HostList.expand(line.getOrDefault("nodename", "")).contains(node);
  }

  private static Map<String, Integer> counts(List<Map<String, String>> slurm, String node) {
    Map<String, Integer> counts = new LinkedHashMap<>();
    String inherited = "";
    for (Map<String, String> line : slurm) {
      if ("default".equalsIgnoreCase(line.get("nodename"))) {
        inherited = line.getOrDefault("gres", inherited);
      } else if (names(line, node)) {
        for (String gres : lower(line.getOrDefault("gres", inherited)).split(",", -1)) {
          Matcher gpus = GPUS.matcher(gres);
          if (gpus.matches()) {
            int count = gpus.group(2) == null ? 1 : Integer.parseInt(gpus.group(2));
            counts.merge(gpus.group(1) == null ? "" : gpus.group(1), count, Integer::sum);
          }
        }
      }
    }
    return counts;
  }

  private static List<Device> devices(List<Map<String, String>> lines) {
    List<Device> devices = new ArrayList<>();
    for (Map<String, String> line : lines) {
      List<String> files =
          new ArrayList<>(
              HostList.expand(line.getOrDefault("file", line.getOrDefault("files", ""))));
      HostList.expand(line.getOrDefault("multiplefiles", "")).stream()
          .min(Comparator.comparing(file -> file.contains("nvidia-cap")))
          .ifPresent(files::add);
      String name = lower(line.getOrDefault("name", ""));
      String type = lower(line.getOrDefault("type", ""));
      if (devices.size() + files.size() > MOST_DEVICES) {
        throw new IllegalArgumentException(
            "it gives the node more than " + MOST_DEVICES + " devices");
      }
      files.forEach(file -> devices.add(new Device(name, type, file)));
    }
    return devices;
  }

  private static String lower(String text) {
    return text.toLowerCase(Locale.ROOT);
  }
}
