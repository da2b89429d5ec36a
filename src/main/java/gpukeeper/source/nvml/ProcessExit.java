package gpukeeper.source.nvml;

import com.sun.jna.NativeLibrary;

/** Ends the process without the library's exit handlers, which may wait behind a stuck call. */
public final class ProcessExit {
  private static volatile boolean libraryLoaded;

  private ProcessExit() {}

  public static void libraryWasLoaded() {
    libraryLoaded = true;
  }

  public static void now(int status) {
    try {
      if (libraryLoaded) {
        NativeLibrary.getProcess().getFunction("_exit").invokeVoid(new Object[] {status});
      }
    } finally {
      Runtime.getRuntime().halt(status);
    }
  }
}
