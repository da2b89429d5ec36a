package gpukeeper.nvml;

import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.gpu.Sample;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One card's MIG instances. They come and go, so their handles are fetched each time. */
final class MigReader {
  private static final int MOST_INSTANCES = 64;

  /** It becomes a label, so garbage would make a new series at each visit. */
  private static final Pattern UUID = Pattern.compile("MIG-[0-9A-Za-z/-]{1,90}");

  private final Nvml nvml;
  private final Query instance;
  private final Sample figures = new Sample();
  private final Map<Integer, Profiler> profilers = new HashMap<>();

  MigReader(Nvml nvml) {
    this.nvml = nvml;
    this.instance = new Query(nvml, Constants.UUID_SIZE);
  }

  List<MigInstance> read(Query gpu, boolean profile) {
    Map<String, MigInstance> byUuid = new LinkedHashMap<>();
    Map<Integer, Map<Reading, Double>> activity = new HashMap<>();
    double count = gpu.u32(Call.MIG_COUNT);
    for (int i = 0; i < count && count <= MOST_INSTANCES; i++) {
      ReturnCode code = gpu.call(Call.MIG_HANDLE, gpu.device(), i, gpu.scratch.blank(Long.BYTES));
      long handle = gpu.scratch.handle(0);
      MigInstance found =
          code.ok() && handle != 0 ? describe(gpu, handle, profile, activity) : null;
      if (found != null) {
        byUuid.putIfAbsent(found.uuid(), found);
      }
    }
    for (int gone : List.copyOf(profilers.keySet())) {
      if (!activity.containsKey(gone)) {
        Objects.requireNonNull(profilers.remove(gone)).free();
      }
    }
    return List.copyOf(byUuid.values());
  }

  private @Nullable MigInstance describe(
      Query gpu, long handle, boolean profile, Map<Integer, Map<Reading, Double>> activity) {
    figures.clear();
    instance.begin(handle, figures).askAllAgain();
    String uuid = instance.text(Call.UUID, Constants.UUID_SIZE);
    String name = Objects.requireNonNullElse(instance.text(Call.NAME, Constants.NAME_SIZE), "");
    double gpuInstance = instance.u32(Call.GPU_INSTANCE);
    double computeInstance = instance.u32(Call.COMPUTE_INSTANCE);
    if (uuid == null
        || !UUID.matcher(uuid).matches()
        || !(gpuInstance < 256 && computeInstance < 256)) {
      return null;
    }
    FastReadings.memory(instance);
    Map<Reading, Double> readings = new EnumMap<>(Reading.class);
    readings.put(Reading.MEMORY_USED, figures.get(Reading.MEMORY_USED));
    readings.put(Reading.MEMORY_TOTAL, figures.get(Reading.MEMORY_TOTAL));
    if (profile) {
      // The compute instances of one GPU instance share its counters.
      readings.putAll(activity.computeIfAbsent((int) gpuInstance, id -> activityOf(gpu, id)));
    }
    return new MigInstance(
        uuid, name, (int) gpuInstance, (int) computeInstance, Readings.of(readings));
  }

  private Map<Reading, Double> activityOf(Query gpu, int gpuInstance) {
    Map<Reading, Double> readings = new EnumMap<>(Reading.class);
    profilers.computeIfAbsent(gpuInstance, id -> new Profiler(nvml, id)).read(gpu, readings);
    return readings;
  }

  void free() {
    profilers.values().forEach(Profiler::free);
    profilers.clear();
  }
}
