package gpukeeper.selftest.cuda;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import gpukeeper.util.Resource;
import gpukeeper.util.Text;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/**
 * A CUDA context on one card or MIG instance, for the thread that opened it. It lasts as long as
 * the process, which should be a child: any call may block for good.
 */
public final class CudaDevice {
  static final int BLOCK_THREADS = 128;
  private static final int MOST_PARAMETERS = 8;

  private final Memory out = new Memory(64);

  /** A launch takes pointers to its values. The values follow the pointers. */
  private final Memory parameters = new Memory(2L * MOST_PARAMETERS * Long.BYTES);

  private final int device;
  private final long context;
  private final long module;
  private final long started;
  private final long ended;

  public final String uuid;
  public final int multiprocessors;

  /** So many blocks fill every multiprocessor. */
  final int blocks;

  /** In bytes. */
  public record Room(long free, long total) {}

  /** Something that queues work on the card. */
  public interface Work {
    void queue() throws CudaException;
  }

  /** Opens the first of these {@code GPU-} or {@code MIG-} UUIDs that CUDA shows. */
  public CudaDevice(List<String> uuids) throws CudaException {
    LibCuda.load();
    check("cuInit", LibCuda.cuInit(0));
    Map<String, Integer> visible = visibleDevices();
    uuid =
        uuids.stream()
            .filter(wanted -> visible.containsKey(digitsOf(wanted)))
            .findFirst()
            .orElseThrow(
                () ->
                    new CudaException(
                        "CUDA shows none of " + uuids + ". " + CudaError.NO_DEVICE.remedy));
    device = visible.getOrDefault(digitsOf(uuid), -1);
    multiprocessors = attribute(LibCuda.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    int threads = attribute(LibCuda.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    blocks = multiprocessors * threads / BLOCK_THREADS;
    check("cuDevicePrimaryCtxRetain", LibCuda.cuDevicePrimaryCtxRetain(out, device));
    context = out.getLong(0);
    makeCurrent();
    String ptx = Resource.text(CudaDevice.class, "kernels.ptx");
    check("cuModuleLoadData", LibCuda.cuModuleLoadData(out, ptx));
    module = out.getLong(0);
    started = event();
    ended = event();
    for (int i = 0; i < MOST_PARAMETERS; i++) {
      parameters.setLong((long) i * Long.BYTES, Pointer.nativeValue(parameters) + valueAt(i));
    }
  }

  /** By UUID, since CUDA numbers the cards in an order of its own. */
  private Map<String, Integer> visibleDevices() throws CudaException {
    check("cuDeviceGetCount", LibCuda.cuDeviceGetCount(out));
    int count = out.getInt(0);
    Map<String, Integer> devices = new HashMap<>();
    for (int ordinal = 0; ordinal < count; ordinal++) {
      check("cuDeviceGet", LibCuda.cuDeviceGet(out, ordinal));
      int device = out.getInt(0);
      check("cuDeviceGetUuid_v2", LibCuda.cuDeviceGetUuid_v2(out, device));
      ByteBuffer bytes = ByteBuffer.wrap(out.getByteArray(0, LibCuda.UUID_SIZE));
      devices.put(new UUID(bytes.getLong(0), bytes.getLong(Long.BYTES)).toString(), device);
    }
    return devices;
  }

  private static String digitsOf(String uuid) {
    return uuid.substring(uuid.indexOf('-') + 1);
  }

  private int attribute(int which) throws CudaException {
    check("cuDeviceGetAttribute", LibCuda.cuDeviceGetAttribute(out, which, device));
    return out.getInt(0);
  }

  /** A wait for it sleeps, where CUDA would otherwise keep a processor from the jobs. */
  private long event() throws CudaException {
    check("cuEventCreate", LibCuda.cuEventCreate(out, LibCuda.CU_EVENT_BLOCKING_SYNC));
    return out.getLong(0);
  }

  /** Calls go to the card that was opened last, until this is called. */
  public void makeCurrent() throws CudaException {
    check("cuCtxSetCurrent", LibCuda.cuCtxSetCurrent(context));
  }

  /** Whether its memory is the host's, as on a GB10. */
  public boolean isIntegrated() throws CudaException {
    return attribute(LibCuda.CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
  }

  long kernel(String name) throws CudaException {
    check("cuModuleGetFunction", LibCuda.cuModuleGetFunction(out, module, name));
    return out.getLong(0);
  }

  /** Queues a kernel whose parameters all have 64 bits. */
  void launch(long kernel, int blocks, int threads, long... values) throws CudaException {
    for (int i = 0; i < values.length; i++) {
      parameters.setLong(valueAt(i), values[i]);
    }
    long pointers = Pointer.nativeValue(parameters);
    check(
        "cuLaunchKernel",
        LibCuda.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, 0, pointers, 0));
  }

  private static long valueAt(int number) {
    return (long) (MOST_PARAMETERS + number) * Long.BYTES;
  }

  /** Waits for all that was queued. */
  public void synchronize() throws CudaException {
    check("cuCtxSynchronize", LibCuda.cuCtxSynchronize());
  }

  /** Waits for the work, and returns its seconds by the card's own clock. */
  public double time(Work work) throws CudaException {
    check("cuEventRecord", LibCuda.cuEventRecord(started, 0));
    work.queue();
    check("cuEventRecord", LibCuda.cuEventRecord(ended, 0));
    check("cuEventSynchronize", LibCuda.cuEventSynchronize(ended));
    check("cuEventElapsedTime", LibCuda.cuEventElapsedTime(out, started, ended));
    return out.getFloat(0) / 1e3;
  }

  public Room room() throws CudaException {
    check("cuMemGetInfo_v2", LibCuda.cuMemGetInfo_v2(out, out.share(Long.BYTES)));
    return new Room(out.getLong(0), out.getLong(Long.BYTES));
  }

  public long allocate(long bytes) throws CudaException {
    check("cuMemAlloc_v2", LibCuda.cuMemAlloc_v2(out, bytes));
    return out.getLong(0);
  }

  public void free(long address) throws CudaException {
    check("cuMemFree_v2", LibCuda.cuMemFree_v2(address));
  }

  public void fill(long address, byte value, long bytes) throws CudaException {
    check("cuMemsetD8_v2", LibCuda.cuMemsetD8_v2(address, value, bytes));
  }

  long[] read(long address, int words) throws CudaException {
    try (Memory copy = new Memory((long) words * Long.BYTES)) {
      check("cuMemcpyDtoH_v2", LibCuda.cuMemcpyDtoH_v2(copy, address, copy.size()));
      return copy.getLongArray(0, words);
    }
  }

  /** Pinned memory of the host's, on the card's own socket. This thread moves there for good. */
  public long allocateOnHost(long bytes) throws CudaException {
    check("cuDeviceGetPCIBusId", LibCuda.cuDeviceGetPCIBusId(out, (int) out.size(), device));
    String address = out.getString(0).toLowerCase(Locale.ROOT);
    Affinity.moveTo(Path.of("/sys/bus/pci/devices", address, "local_cpus"));
    check("cuMemAllocHost_v2", LibCuda.cuMemAllocHost_v2(out, bytes));
    return out.getLong(0);
  }

  public void copyToHost(long to, long from, long bytes) throws CudaException {
    check("cuMemcpyDtoHAsync_v2", LibCuda.cuMemcpyDtoHAsync_v2(to, from, bytes, 0));
  }

  public void copyFromHost(long to, long from, long bytes) throws CudaException {
    check("cuMemcpyHtoDAsync_v2", LibCuda.cuMemcpyHtoDAsync_v2(to, from, bytes, 0));
  }

  /** Makes this card current. Without this call, copies to the peer go through the host. */
  public void reach(CudaDevice peer) throws CudaException {
    makeCurrent();
    check("cuCtxEnablePeerAccess", LibCuda.cuCtxEnablePeerAccess(peer.context, 0));
  }

  /** Queues the copy on the current card, which may be either. */
  public void copyTo(CudaDevice peer, long to, long from, long bytes) throws CudaException {
    check(
        "cuMemcpyPeerAsync", LibCuda.cuMemcpyPeerAsync(to, peer.context, from, context, bytes, 0));
  }

  private void check(String call, int result) throws CudaException {
    if (result != 0) {
      boolean named = LibCuda.cuGetErrorName(result, out) == 0 && out.getLong(0) != 0;
      String name = named ? Text.oneLine(out.getPointer(0).getString(0), 80) : "an error";
      throw new CudaException(call + " gave " + name + " (" + result + ").", result);
    }
  }
}
