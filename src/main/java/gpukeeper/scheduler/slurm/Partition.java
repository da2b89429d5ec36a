package gpukeeper.scheduler.slurm;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** One partition's settings. They come as text, since 24.11 leaves half of them out of its JSON. */
public record Partition(Map<String, String> settings) {
  private static final Pattern SETTING = Pattern.compile("(?<![^ ])([^ =]++)=([^ ]*)");

  /** From {@code scontrol --oneliner show partition}. */
  public static List<Partition> parse(String text) {
    return text.lines()
        .filter(line -> line.startsWith("PartitionName="))
        .map(Partition::of)
        .toList();
  }

  private static Partition of(String line) {
    Map<String, String> settings = new HashMap<>();
    SETTING.matcher(line).results().forEach(it -> settings.putIfAbsent(it.group(1), it.group(2)));
    return new Partition(settings);
  }

  /** Empty if this version has no such setting. */
  public String get(String key) {
    return settings.getOrDefault(key, "");
  }

  public String name() {
    return get("PartitionName");
  }

  public int tier() {
    String tier = get("PriorityTier");
    return tier.matches("\\d{1,9}") ? Integer.parseInt(tier) : 0;
  }

  public boolean preemptable() {
    return get("PreemptMode").matches(".*(CANCEL|REQUEUE|SUSPEND).*");
  }

  /** Whether its jobs refuse to share a node with root's. The spelling changed in 26.05. */
  public boolean exclusive() {
    return get("OverSubscribe").equals("EXCLUSIVE")
        || get("ExclusiveUser").equals("YES")
        || get("ExclusiveTopo").equals("YES")
        || !List.of("", "NO").contains(get("Exclusive"));
  }
}
