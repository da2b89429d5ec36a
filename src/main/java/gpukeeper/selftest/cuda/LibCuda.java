package gpukeeper.selftest.cuda;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import gpukeeper.gpu.DriverException;
import gpukeeper.util.Text;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * The functions of CUDA's driver API that we use. JNA sees no macros, so each is spelled with its
 * version. Driver 470 has them all. Handles and device addresses travel as longs.
 */
final class LibCuda {
  /** {@code CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT}. */
  static final int MULTIPROCESSOR_COUNT = 16;

  /** {@code sizeof(CUuuid)}. */
  static final int UUID_SIZE = 16;

  /** The C parameters, which the system tests compile against NVIDIA's header. */
  @Retention(RetentionPolicy.RUNTIME)
  @interface Takes {
    String value();
  }

  private LibCuda() {}

  static void load() throws DriverException {
    try {
      // The name without ".1" may be the toolkit's stub, which does nothing.
      Native.register(LibCuda.class, NativeLibrary.getInstance("libcuda.so.1"));
    } catch (UnsatisfiedLinkError e) {
      throw new DriverException(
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
