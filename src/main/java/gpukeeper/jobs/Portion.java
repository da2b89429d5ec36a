package gpukeeper.jobs;

import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tick;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * One job's part of one sample. A figure that is not known, or may be another job's, is NaN.
 *
 * @param energyShare of the card's energy
 * @param held how much of its GPU or instance it holds, where others hold the rest
 */
record Portion(
    double load,
    double energyShare,
    double watts,
    double memoryBytes,
    double memoryTotalBytes,
    double held,
    boolean shared) {
  private static final Pattern COMPUTE_SLICES = Pattern.compile("\\b([1-9])c\\.\\dg\\.");

  static final Portion UNKNOWN =
      new Portion(Double.NaN, Double.NaN, Double.NaN, Double.NaN, Double.NaN, 1, true);

  /** Of an instance that cannot be told from the others, for a job with no process on the card. */
  static final Portion UNUSED =
      new Portion(0, Double.NaN, Double.NaN, Double.NaN, Double.NaN, 1, true);

  /**
   * A card has one power meter, so a GPU instance pays by its share of the instances' memory. Its
   * compute instances have its memory and its counters in common, and divide them by their slices.
   *
   * @param jobs how many hold this very instance
   * @param ownMemory that of the job's processes
   * @param byProcess whether the instance's own figure may hold what an earlier job left
   */
  static Portion ofInstance(
      MigInstance instance,
      List<MigInstance> all,
      int jobs,
      double ownMemory,
      boolean byProcess,
      Tick tick) {
    Map<Integer, List<MigInstance>> byGpuInstance =
        all.stream().collect(Collectors.groupingBy(MigInstance::gpuInstance));
    double memoryOfAll =
        byGpuInstance.values().stream()
            .mapToDouble(parts -> parts.get(0).readings().get(Reading.MEMORY_TOTAL))
            .sum();
    List<MigInstance> siblings = Objects.requireNonNull(byGpuInstance.get(instance.gpuInstance()));
    double held = slices(instance) / siblings.stream().mapToDouble(Portion::slices).sum() / jobs;
    double memory = instance.readings().get(Reading.MEMORY_TOTAL);
    double share = held * memory / memoryOfAll;
    return new Portion(
        held * instance.readings().get(Reading.GRAPHICS_ACTIVE),
        share,
        share * tick.watts(),
        held < 1 || byProcess ? ownMemory : instance.readings().get(Reading.MEMORY_USED),
        memory,
        held,
        true);
  }

  /** As in {@code MIG 2c.3g.40gb}. One that fills its GPU instance names none. */
  private static double slices(MigInstance instance) {
    Matcher slices = COMPUTE_SLICES.matcher(instance.name());
    return slices.find() ? Integer.parseInt(slices.group(1)) : 1;
  }
}
