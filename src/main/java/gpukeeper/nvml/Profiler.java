package gpukeeper.nvml;

import gpukeeper.gpu.Reading;
import java.util.List;
import java.util.Map;

/** The GPM figures of a card or a MIG instance. Each is a mean between two samples. */
final class Profiler {
  static final int WHOLE_CARD = -1;

  private static final List<Map.Entry<Integer, Reading>> METRICS =
      List.of(
          Map.entry(Constants.GPM_GRAPHICS, Reading.GRAPHICS_ACTIVE),
          Map.entry(Constants.GPM_SM, Reading.SM_ACTIVE),
          Map.entry(Constants.GPM_OCCUPANCY, Reading.SM_OCCUPANCY),
          Map.entry(Constants.GPM_TENSOR, Reading.TENSOR_ACTIVE),
          Map.entry(Constants.GPM_DRAM, Reading.DRAM_ACTIVE));

  private final Nvml nvml;
  private final int gpuInstance;
  private long older;
  private long newer;
  private boolean olderIsFilled;

  Profiler(Nvml nvml, int gpuInstance) {
    this.nvml = nvml;
    this.gpuInstance = gpuInstance;
  }

  static boolean offered(Query gpu) {
    long struct = gpu.scratch.versioned(Layout.GPM_SUPPORT_SIZE, Layout.GPM_SUPPORT_VERSION);
    return gpu.ask(Call.GPM_SUPPORT, struct).ok() && gpu.scratch.u32(Layout.GPM_SUPPORT_FLAG) == 1;
  }

  void read(Query gpu, Map<Reading, Double> into) {
    older = allocated(gpu, older);
    newer = allocated(gpu, newer);
    if (older == 0 || newer == 0) {
      return;
    }
    ReturnCode sampled =
        gpuInstance == WHOLE_CARD
            ? gpu.ask(Call.GPM_SAMPLE, newer)
            : gpu.call(Call.GPM_MIG_SAMPLE, gpu.device(), gpuInstance, newer);
    if (sampled.ok() && olderIsFilled) {
      compare(gpu, into);
    }
    long spare = older;
    older = newer;
    newer = spare;
    olderIsFilled = sampled.ok();
  }

  private static long allocated(Query gpu, long sample) {
    if (sample != 0) {
      return sample;
    }
    boolean ok = gpu.call(Call.GPM_ALLOCATE, gpu.scratch.blank(Long.BYTES), 0, 0).ok();
    return ok ? gpu.scratch.handle(0) : 0;
  }

  private void compare(Query gpu, Map<Reading, Double> into) {
    Scratch out = gpu.scratch;
    long struct = out.versioned(entry(METRICS.size()), Layout.GPM_GET_VERSION);
    out.putInt(Layout.GPM_GET_COUNT, METRICS.size());
    out.putLong(Layout.GPM_GET_SAMPLE1, older);
    out.putLong(Layout.GPM_GET_SAMPLE2, newer);
    for (int i = 0; i < METRICS.size(); i++) {
      out.putInt(entry(i) + Layout.GPM_METRIC_ID, METRICS.get(i).getKey());
    }
    if (!gpu.call(Call.GPM_METRICS, struct, 0, 0).ok()) {
      return;
    }
    for (int i = 0; i < METRICS.size(); i++) {
      if (ReturnCode.of(out.rawInt(entry(i) + Layout.GPM_METRIC_RETURN)).ok()) {
        Reading reading = METRICS.get(i).getValue();
        into.put(reading, reading.plausible(out.f64(entry(i) + Layout.GPM_METRIC_VALUE) / 100));
      }
    }
  }

  private static int entry(int number) {
    return Layout.GPM_GET_METRICS + number * Layout.GPM_METRIC_SIZE;
  }

  void free() {
    for (long sample : new long[] {older, newer}) {
      if (sample != 0) {
        nvml.call(Call.GPM_FREE, sample);
      }
    }
  }
}
