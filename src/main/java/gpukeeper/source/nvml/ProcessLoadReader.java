package gpukeeper.source.nvml;

import gpukeeper.gpu.GpuProcess;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How much of one card each process has used since this was last asked. */
final class ProcessLoadReader {
  private static final int CAPACITY = 400;
  private static final int ENTRIES_AT = Long.BYTES;

  /** The driver's buffer reaches further back than is of use. */
  private static final long LOOK_BACK_MICROSECONDS = 2_000_000;

  private long askedAt;

  /** The driver leaves out an idle process, whose load is therefore 0. */
  List<GpuProcess> withLoads(Query gpu, List<GpuProcess> processes) {
    long now = System.currentTimeMillis() * 1000;
    long since = Math.max(Math.min(askedAt, now), now - LOOK_BACK_MICROSECONDS);
    askedAt = now;
    Scratch out = gpu.scratch;
    long count = out.blank(ENTRIES_AT + CAPACITY * Layout.ProcessLoad.SIZE);
    out.putInt(0, CAPACITY);
    ReturnCode code = gpu.ask(Call.PROCESS_LOAD, count + ENTRIES_AT, count, since, 0);
    double entries = code == ReturnCode.NOT_FOUND ? 0 : out.u32(0);
    if (!((code.ok() || code == ReturnCode.NOT_FOUND) && entries < CAPACITY)) {
      return processes;
    }
    Map<Long, Double> percentByPid = new HashMap<>();
    for (int i = 0; i < entries; i++) {
      int at = ENTRIES_AT + i * Layout.ProcessLoad.SIZE;
      double percent = out.u32(at + Layout.ProcessLoad.SM_UTIL);
      if (percent <= 100) {
        percentByPid.merge((long) out.rawInt(at + Layout.ProcessLoad.PID), percent, Math::max);
      }
    }
    return processes.stream()
        .map(
            process ->
                new GpuProcess(
                    process.pid(),
                    process.memoryBytes(),
                    percentByPid.getOrDefault(process.pid(), 0.0) / 100,
                    process.gpuInstance(),
                    process.computeInstance()))
        .toList();
  }
}
