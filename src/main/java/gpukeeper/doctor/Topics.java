package gpukeeper.doctor;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tier;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Names many readings in few words: a whole topic by its name, else a whole metric by its own. */
final class Topics {
  /** Those that take a call. A derived one is absent because of one of these. */
  static final List<Reading> MEASURED =
      Reading.ALL.stream().filter(reading -> reading.tier() != Tier.DERIVED).toList();

  private static final int MOST_WORDS = 14;

  private static final Map<String, String> BY_METRIC =
      Map.of(
          "(memory_|encoder_|decoder_)?utilization_ratio", "utilisation",
          "(graphics|sm|tensor|dram)_(active|occupancy)_ratio", "profiling",
          "memory_(used|reserved|total)_bytes", "memory use",
          "nvlink_.*", "NVLink counters",
          "pcie_.*", "PCIe",
          "fabric_.*", "the fabric",
          "ecc_.*", "ECC errors",
          "sram_.*", "SRAM errors",
          ".*retire.*", "retired pages",
          ".*remap.*", "remapped rows");

  private static final Map<Reading, String> TOPICS =
      Reading.ALL.stream().collect(Collectors.toMap(Function.identity(), Topics::topic));

  private Topics() {}

  static boolean isProfiling(Reading reading) {
    return "profiling".equals(TOPICS.get(reading));
  }

  /** {@code others} are named as they are, after the readings. */
  static String name(Collection<Reading> readings, List<String> others) {
    Set<String> words = new LinkedHashSet<>();
    for (Reading reading : readings) {
      Predicate<Function<Reading, String>> allOfIts =
          group ->
              MEASURED.stream()
                  .filter(other -> group.apply(other).equals(group.apply(reading)))
                  .allMatch(readings::contains);
      if (allOfIts.test(TOPICS::get)) {
        words.add(TOPICS.get(reading));
      } else {
        words.add(allOfIts.test(Reading::metric) ? reading.metric() : reading.field());
      }
    }
    words.addAll(others);
    return String.join(", ", words.stream().limit(MOST_WORDS).toList())
        + (words.size() > MOST_WORDS ? " and " + (words.size() - MOST_WORDS) + " more" : "");
  }

  private static String topic(Reading reading) {
    return BY_METRIC.entrySet().stream()
        .filter(topic -> reading.metric().matches(topic.getKey()))
        .map(Map.Entry::getValue)
        .findFirst()
        .orElse(reading.metric());
  }
}
