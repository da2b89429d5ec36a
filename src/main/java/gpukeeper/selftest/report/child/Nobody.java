package gpukeeper.selftest.report.child;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import gpukeeper.gpu.DriverException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;

/** Gives up root inside the JVM. That needs no {@code su}, and no tree that others can read. */
public final class Nobody {
  private static final int ID = 65534;

  private Nobody() {}

  public static boolean isRoot() {
    return NativeLibrary.getProcess().getFunction("geteuid").invokeInt(new Object[0]) == 0;
  }

  /** For good, and in every thread. */
  static void become() throws DriverException {
    try {
      // These open every jar and the JVM's library for files, which may be out of reach afterwards.
      Collections.list(ClassLoader.getSystemResources("none")).clear();
      Files.readAllBytes(Path.of("/dev/null"));
    } catch (IOException e) {
      throw new DriverException("Cannot prepare to become the user nobody: " + e);
    }
    call("setgroups", 0L, 0L);
    call("setgid", ID);
    call("setuid", ID);
  }

  private static void call(String function, Object... arguments) throws DriverException {
    if (NativeLibrary.getProcess().getFunction(function).invokeInt(arguments) != 0) {
      throw new DriverException(
          "Cannot become the user nobody: "
              + function
              + " gave errno "
              + Native.getLastError()
              + ".");
    }
  }
}
