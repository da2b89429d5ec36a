package gpukeeper.source.nvml;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import java.util.List;
import java.util.Map;

/** The GPM figures of a card or a MIG instance. Each is a mean between two samples. */
final class Profiler {
  static final int WHOLE_CARD = -1;

  private static final List<Map.Entry<Integer, Reading>> METRICS =
      List.of(
          Map.entry(Constants.GPM_METRIC_GRAPHICS_UTIL, Reading.GRAPHICS_ACTIVE),
          Map.entry(Constants.GPM_METRIC_SM_UTIL, Reading.SM_ACTIVE),
          Map.entry(Constants.GPM_METRIC_SM_OCCUPANCY, Reading.SM_OCCUPANCY),
          Map.entry(Constants.GPM_METRIC_ANY_TENSOR_UTIL, Reading.TENSOR_ACTIVE),
          Map.entry(Constants.GPM_METRIC_DRAM_BW_UTIL, Reading.DRAM_ACTIVE));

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
    if (gpu.fill(Call.GPM_SUPPORT, Layout.GpmSupport.SIZE, Layout.GpmSupport.VERSION).refused()) {
      refuseAll(gpu.sample());
    }
    return gpu.scratch.u32(Layout.GpmSupport.IS_SUPPORTED_DEVICE) == 1;
  }

  void read(Query gpu, List<Extra> wanted, Sample into) {
    int refusals = gpu.refusals();
    sample(gpu, wanted, into);
    if (gpu.refusals() != refusals) {
      refuseAll(into);
    }
  }

  private static void refuseAll(Sample into) {
    METRICS.forEach(metric -> into.refuse(metric.getValue()));
  }

  private void sample(Query gpu, List<Extra> wanted, Sample into) {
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
      readMetrics(gpu, into);
      readExtras(
          gpu, wanted.stream().filter(extra -> extra.kind() == Extra.Kind.GPM).toList(), into);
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

  private void readMetrics(Query gpu, Sample into) {
    if (compare(gpu, METRICS.stream().map(Map.Entry::getKey).toList()).ok()) {
      for (int i = 0; i < METRICS.size(); i++) {
        into.set(METRICS.get(i).getValue(), value(gpu, i) / 100);
      }
    }
  }

  /** Apart from the others, and if need be from each other, since a driver may not know an id. */
  private void readExtras(Query gpu, List<Extra> extras, Sample into) {
    if (extras.isEmpty()) {
      return;
    }
    ReturnCode code = compare(gpu, extras.stream().map(Extra::number).toList());
    for (int i = 0; i < extras.size(); i++) {
      if (code.ok()) {
        into.set(extras.get(i), value(gpu, i));
      } else if (code.unsupported() && extras.size() > 1) {
        readExtras(gpu, List.of(extras.get(i)), into);
      }
    }
  }

  private ReturnCode compare(Query gpu, List<Integer> ids) {
    Scratch out = gpu.scratch;
    long struct = out.versioned(entry(ids.size()), Layout.GpmGet.VERSION);
    out.putInt(Layout.GpmGet.NUM_METRICS, ids.size());
    out.putLong(Layout.GpmGet.SAMPLE1, older);
    out.putLong(Layout.GpmGet.SAMPLE2, newer);
    for (int i = 0; i < ids.size(); i++) {
      out.putInt(entry(i) + Layout.GpmMetric.METRIC_ID, ids.get(i));
    }
    return gpu.call(Call.GPM_METRICS, struct, 0, 0);
  }

  private static double value(Query gpu, int number) {
    ReturnCode code =
        ReturnCode.of(gpu.scratch.rawInt(entry(number) + Layout.GpmMetric.NVML_RETURN));
    gpu.noteRefusal(code.refused());
    return code.ok() ? gpu.scratch.f64(entry(number) + Layout.GpmMetric.VALUE) : Double.NaN;
  }

  private static int entry(int number) {
    return Layout.GpmGet.METRICS + number * Layout.GpmMetric.SIZE;
  }

  void free() {
    for (long sample : new long[] {older, newer}) {
      if (sample != 0) {
        nvml.call(Call.GPM_FREE, sample);
      }
    }
  }
}
