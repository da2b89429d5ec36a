package gpukeeper.source.nvml;

import com.sun.jna.NativeLibrary;

/** The C library's heap, which keeps what the JVM's compiler has freed until it is told not to. */
public final class NativeHeap {
  private NativeHeap() {}

  public static void trim() {
    try {
      NativeLibrary.getProcess().getFunction("malloc_trim").invokeInt(new Object[] {0L});
    } catch (LinkageError notGlibc) {
      // It only saves memory.
    }
  }
}
