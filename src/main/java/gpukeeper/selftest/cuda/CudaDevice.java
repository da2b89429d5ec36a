package gpukeeper.selftest.cuda;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import gpukeeper.gpu.DriverException;
import gpukeeper.util.Text;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * A CUDA context on one card or MIG instance, for the thread that opened it. It lasts as long as
 * the process, which should be a child: any call may block for good.
 */
public final class CudaDevice {
  private static final int MOST_PARAMETERS = 8;

  private final Memory out = new Memory(LibCuda.UUID_SIZE);

  /** A launch takes pointers to its values. The values follow the pointers. */
  private final Memory parameters = new Memory(2L * MOST_PARAMETERS * Long.BYTES);

  public final String uuid;
  public final int multiprocessors;

  /** Opens the first of these {@code GPU-} or {@code MIG-} UUIDs that CUDA shows. */
  public CudaDevice(List<String> uuids) throws DriverException {
    LibCuda.load();
    check("cuInit", LibCuda.cuInit(0));
    Map<String, Integer> visible = visibleDevices();
    uuid =
        uuids.stream()
            .filter(wanted -> visible.containsKey(digitsOf(wanted)))
            .findFirst()
            .orElseThrow(
                () ->
                    new DriverException(
                        "CUDA shows none of " + uuids + ". Check CUDA_VISIBLE_DEVICES."));
    int device = visible.getOrDefault(digitsOf(uuid), -1);
    check(
        "cuDeviceGetAttribute",
        LibCuda.cuDeviceGetAttribute(out, LibCuda.MULTIPROCESSOR_COUNT, device));
    multiprocessors = out.getInt(0);
    check("cuDevicePrimaryCtxRetain", LibCuda.cuDevicePrimaryCtxRetain(out, device));
    check("cuCtxSetCurrent", LibCuda.cuCtxSetCurrent(out.getLong(0)));
    for (int i = 0; i < MOST_PARAMETERS; i++) {
      parameters.setLong((long) i * Long.BYTES, Pointer.nativeValue(parameters) + valueAt(i));
    }
  }

  /** By UUID, since CUDA numbers the cards in an order of its own. */
  private Map<String, Integer> visibleDevices() throws DriverException {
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

  /** Has the driver compile PTX text, and returns the kernel of that name. */
  public long compile(String ptx, String kernel) throws DriverException {
    check("cuModuleLoadData", LibCuda.cuModuleLoadData(out, ptx));
    check("cuModuleGetFunction", LibCuda.cuModuleGetFunction(out, out.getLong(0), kernel));
    return out.getLong(0);
  }

  /** Queues a kernel whose parameters are integers. A narrow one is its value's first bytes. */
  public void launch(long kernel, int blocks, int threads, long... values) throws DriverException {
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
  public void synchronize() throws DriverException {
    check("cuCtxSynchronize", LibCuda.cuCtxSynchronize());
  }

  public long allocate(long bytes) throws DriverException {
    check("cuMemAlloc_v2", LibCuda.cuMemAlloc_v2(out, bytes));
    return out.getLong(0);
  }

  public void free(long address) throws DriverException {
    check("cuMemFree_v2", LibCuda.cuMemFree_v2(address));
  }

  public void fill(long address, byte value, long bytes) throws DriverException {
    check("cuMemsetD8_v2", LibCuda.cuMemsetD8_v2(address, value, bytes));
  }

  public float[] readFloats(long address, int count) throws DriverException {
    try (Memory copy = new Memory((long) count * Float.BYTES)) {
      check("cuMemcpyDtoH_v2", LibCuda.cuMemcpyDtoH_v2(copy, address, copy.size()));
      return copy.getFloatArray(0, count);
    }
  }

  private void check(String call, int result) throws DriverException {
    if (result != 0) {
      boolean named = LibCuda.cuGetErrorName(result, out) == 0 && out.getLong(0) != 0;
      String name = named ? Text.oneLine(out.getPointer(0).getString(0), 80) : "an error";
      throw new DriverException(call + " gave " + name + " (" + result + ").");
    }
  }
}
