package gpukeeper.source.nvml;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Sample;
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
  private final Map<Integer, Profiler> profilers = new HashMap<>();
  private boolean refused;

  MigReader(Nvml nvml) {
    this.nvml = nvml;
    this.instance = new Query(nvml, Constants.DEVICE_UUID_V2_BUFFER_SIZE);
  }

  /** Whether an instance, or a figure of one, was refused in the last reading. */
  boolean refused() {
    return refused;
  }

  List<MigInstance> read(Query gpu, List<Extra> wanted, boolean profile) {
    Map<String, MigInstance> byUuid = new LinkedHashMap<>();
    Map<Integer, Sample> activity = new HashMap<>();
    int refusals = gpu.refusals() + instance.refusals();
    double count = gpu.u32(Call.MIG_COUNT);
    for (int i = 0; i < count && count <= MOST_INSTANCES; i++) {
      ReturnCode code = gpu.call(Call.MIG_HANDLE, gpu.device(), i, gpu.scratch.blank(Long.BYTES));
      long handle = gpu.scratch.handle(0);
      MigInstance found =
          code.ok() && handle != 0 ? describe(gpu, handle, wanted, profile, activity) : null;
      if (found != null) {
        byUuid.putIfAbsent(found.uuid(), found);
      }
    }
    for (int gone : List.copyOf(profilers.keySet())) {
      if (!activity.containsKey(gone)) {
        Objects.requireNonNull(profilers.remove(gone)).free();
      }
    }
    refused = gpu.refusals() + instance.refusals() != refusals;
    return List.copyOf(byUuid.values());
  }

  private @Nullable MigInstance describe(
      Query gpu, long handle, List<Extra> wanted, boolean profile, Map<Integer, Sample> activity) {
    instance.begin(handle, new Sample()).askAllAgain();
    String uuid = instance.text(Call.UUID, Constants.DEVICE_UUID_V2_BUFFER_SIZE);
    String name =
        Objects.requireNonNullElse(
            instance.text(Call.NAME, Constants.DEVICE_NAME_V2_BUFFER_SIZE), "");
    double gpuInstance = instance.u32(Call.GPU_INSTANCE);
    double computeInstance = instance.u32(Call.COMPUTE_INSTANCE);
    if (uuid == null
        || !UUID.matcher(uuid).matches()
        || !(gpuInstance < 256 && computeInstance < 256)) {
      return null;
    }
    // The compute instances of one GPU instance share its counters and its memory.
    Sample figures =
        activity.computeIfAbsent((int) gpuInstance, id -> activityOf(gpu, id, wanted, profile));
    FastReadings.memory(instance.begin(handle, figures));
    ExtraCalls calls = new ExtraCalls(instance);
    wanted.stream()
        .filter(extra -> extra.kind() == Extra.Kind.BAR1)
        .forEach(extra -> figures.set(extra, calls.read(extra)));
    return new MigInstance(
        uuid, name, (int) gpuInstance, (int) computeInstance, figures.readings());
  }

  private Sample activityOf(Query gpu, int gpuInstance, List<Extra> wanted, boolean profile) {
    Sample figures = new Sample();
    if (profile) {
      profilers
          .computeIfAbsent(gpuInstance, id -> new Profiler(nvml, id))
          .read(gpu, wanted, figures);
    }
    return figures;
  }

  void free() {
    profilers.values().forEach(Profiler::free);
    profilers.clear();
  }
}
