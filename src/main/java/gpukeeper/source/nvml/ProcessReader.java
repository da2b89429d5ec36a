package gpukeeper.source.nvml;

import gpukeeper.gpu.GpuProcess;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The processes on one card: compute, graphics and MPS, each pid once. */
final class ProcessReader {
  /** Early 535 drivers write entries of this size through the same symbols. */
  private static final int WIDE_ENTRY = 32;

  private static final int ENTRIES_AT = Long.BYTES;
  private static final int MOST_PROCESSES = 8192;
  private static final int HIGHEST_PID = 1 << 22;

  private int capacity = 8;
  private Scratch list = new Scratch(ENTRIES_AT + capacity * WIDE_ENTRY);

  /** Null if the driver gave no list of compute processes that can be trusted. */
  @Nullable List<GpuProcess> read(Query gpu) {
    List<GpuProcess> compute = read(gpu, Call.COMPUTE_PROCESSES_V3, Call.COMPUTE_PROCESSES_V2);
    if (compute == null) {
      return null;
    }
    Map<Long, GpuProcess> byPid = new TreeMap<>();
    add(compute, byPid);
    add(read(gpu, Call.GRAPHICS_PROCESSES_V3, Call.GRAPHICS_PROCESSES_V2), byPid);
    add(read(gpu, Call.MPS_PROCESSES_V3, Call.MPS_PROCESSES_V2), byPid);
    return List.copyOf(byPid.values());
  }

  private static void add(@Nullable List<GpuProcess> processes, Map<Long, GpuProcess> byPid) {
    if (processes != null) {
      processes.forEach(process -> byPid.putIfAbsent(process.pid(), process));
    }
  }

  private @Nullable List<GpuProcess> read(Query gpu, Call preferred, Call older) {
    ReturnCode code = fill(gpu, preferred);
    if (code.unsupported()) {
      code = fill(gpu, older);
    }
    double count = list.u32(0);
    return code.ok() && count <= capacity ? parse(list, (int) count) : null;
  }

  private ReturnCode fill(Query gpu, Call call) {
    ReturnCode code = ask(gpu, call);
    if (code == ReturnCode.INSUFFICIENT_SIZE && list.u32(0) <= MOST_PROCESSES) {
      // With slack, since processes start between the calls.
      capacity = Math.max(capacity, (int) list.u32(0) + 64);
      list = new Scratch(ENTRIES_AT + capacity * WIDE_ENTRY);
      code = ask(gpu, call);
    }
    return code;
  }

  private ReturnCode ask(Query gpu, Call call) {
    long count = list.blank(ENTRIES_AT + capacity * WIDE_ENTRY);
    list.putInt(0, capacity);
    return gpu.ask(call, count, count + ENTRIES_AT, 0, 0);
  }

  /** No version number tells the entry size for sure, so it is the one that makes sense. */
  static @Nullable List<GpuProcess> parse(Scratch list, int count) {
    List<GpuProcess> narrow = parse(list, count, Layout.ProcessInfo.SIZE);
    List<GpuProcess> wide = parse(list, count, WIDE_ENTRY);
    if (narrow != null && wide != null && count > 1) {
      boolean wroteWide = list.rawLong(ENTRIES_AT + count * Layout.ProcessInfo.SIZE) != -1;
      return wroteWide ? null : narrow;
    }
    return narrow != null ? narrow : wide;
  }

  private static @Nullable List<GpuProcess> parse(Scratch list, int count, int entrySize) {
    List<GpuProcess> processes = new ArrayList<>();
    for (int at = ENTRIES_AT; processes.size() < count; at += entrySize) {
      int pid = list.rawInt(at + Layout.ProcessInfo.PID);
      long memory = list.rawLong(at + Layout.ProcessInfo.USED_GPU_MEMORY);
      int gpuInstance = list.rawInt(at + Layout.ProcessInfo.GPU_INSTANCE_ID);
      int computeInstance = list.rawInt(at + Layout.ProcessInfo.COMPUTE_INSTANCE_ID);
      boolean sensible =
          pid > 0
              && pid <= HIGHEST_PID
              && memory >= -1
              && memory < 1L << 44
              && isInstanceId(gpuInstance)
              && isInstanceId(computeInstance);
      if (!sensible) {
        return null;
      }
      double bytes = list.u64(at + Layout.ProcessInfo.USED_GPU_MEMORY);
      processes.add(new GpuProcess(pid, bytes, Double.NaN, gpuInstance, computeInstance));
    }
    return processes;
  }

  private static boolean isInstanceId(int id) {
    return id >= -1 && id < 256;
  }
}
