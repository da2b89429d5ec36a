package gpukeeper.selftest.cuda;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import gpukeeper.source.nvml.ProcessExit;
import gpukeeper.util.Text;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * The functions of CUDA's driver API that we use. JNA sees no macros, so each is spelled with its
 * version. Driver 470 has them all. Handles and device addresses travel as longs.
 */
final class LibCuda {
  static final int CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
  static final int CU_DEVICE_ATTRIBUTE_INTEGRATED = 18;
  static final int CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39;
  static final int CU_EVENT_BLOCKING_SYNC = 1;

  /** {@code sizeof(CUuuid)}. */
  static final int UUID_SIZE = 16;

  /** The C parameters, which the system tests compile against NVIDIA's header. */
  @Retention(RetentionPolicy.RUNTIME)
  @interface Takes {
    String value();
  }

  private LibCuda() {}

  static void load() throws CudaException {
    ProcessExit.libraryWasLoaded();
    try {
      // The name without ".1" may be the toolkit's stub, which does nothing.
      Native.register(LibCuda.class, NativeLibrary.getInstance("libcuda.so.1"));
    } catch (UnsatisfiedLinkError e) {
      throw new CudaException(
          "libcuda.so.1 cannot be loaded ("
              + Text.oneLine(String.valueOf(e.getMessage()), 160)
              + "). Add the driver's folder to LD_LIBRARY_PATH, and give a container the `compute`"
              + " driver capability.");
    }
  }

  @Takes("unsigned int")
  static native int cuInit(int flags);

  @Takes("CUresult, const char**")
  static native int cuGetErrorName(int result, Pointer name);

  @Takes("int*")
  static native int cuDeviceGetCount(Pointer count);

  @Takes("CUdevice*, int")
  static native int cuDeviceGet(Pointer device, int ordinal);

  @Takes("CUuuid*, CUdevice")
  static native int cuDeviceGetUuid_v2(Pointer uuid, int device);

  @Takes("int*, CUdevice_attribute, CUdevice")
  static native int cuDeviceGetAttribute(Pointer value, int attribute, int device);

  @Takes("CUcontext*, CUdevice")
  static native int cuDevicePrimaryCtxRetain(Pointer context, int device);

  @Takes("CUcontext")
  static native int cuCtxSetCurrent(long context);

  @Takes("void")
  static native int cuCtxSynchronize();

  @Takes("CUmodule*, const void*")
  static native int cuModuleLoadData(Pointer module, String image);

  @Takes("CUfunction*, CUmodule, const char*")
  static native int cuModuleGetFunction(Pointer function, long module, String name);

  @Takes("CUdeviceptr*, size_t")
  static native int cuMemAlloc_v2(Pointer address, long bytes);

  @Takes("CUdeviceptr")
  static native int cuMemFree_v2(long address);

  @Takes("CUdeviceptr, unsigned char, size_t")
  static native int cuMemsetD8_v2(long address, byte value, long bytes);

  @Takes("void*, CUdeviceptr, size_t")
  static native int cuMemcpyDtoH_v2(Pointer to, long from, long bytes);

  @Takes("char*, int, CUdevice")
  static native int cuDeviceGetPCIBusId(Pointer text, int length, int device);

  @Takes("CUcontext, unsigned int")
  static native int cuCtxEnablePeerAccess(long peer, int flags);

  @Takes("size_t*, size_t*")
  static native int cuMemGetInfo_v2(Pointer free, Pointer total);

  @Takes("void**, size_t")
  static native int cuMemAllocHost_v2(Pointer address, long bytes);

  @Takes("void*, CUdeviceptr, size_t, CUstream")
  static native int cuMemcpyDtoHAsync_v2(long to, long from, long bytes, long stream);

  @Takes("CUdeviceptr, const void*, size_t, CUstream")
  static native int cuMemcpyHtoDAsync_v2(long to, long from, long bytes, long stream);

  @Takes("CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream")
  static native int cuMemcpyPeerAsync(
      long to, long toContext, long from, long fromContext, long bytes, long stream);

  @Takes("CUevent*, unsigned int")
  static native int cuEventCreate(Pointer event, int flags);

  @Takes("CUevent, CUstream")
  static native int cuEventRecord(long event, long stream);

  @Takes("CUevent")
  static native int cuEventSynchronize(long event);

  /** Its {@code _v2} came only with CUDA 12.8. */
  @Takes("float*, CUevent, CUevent")
  static native int cuEventElapsedTime(Pointer milliseconds, long start, long end);

  @Takes(
      "CUfunction, unsigned int, unsigned int, unsigned int, unsigned int, unsigned int,"
          + " unsigned int, unsigned int, CUstream, void**, void**")
  static native int cuLaunchKernel(
      long function,
      int gridX,
      int gridY,
      int gridZ,
      int blockX,
      int blockY,
      int blockZ,
      int sharedBytes,
      long stream,
      long parameters,
      long extra);
}
