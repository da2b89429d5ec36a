package gpukeeper.source.nvml;

import com.sun.jna.Memory;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.DriverStatus.Cause;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds NVML's file, and notices when a driver upgrade replaces it. */
record LibraryFile(NativeLibrary library, Path path, String stamp, Cause ifUseless) {
  // The name without ".1" may be the CUDA toolkit's stub, which does nothing.
  private static final String NAME = "libnvidia-ml.so.1";

  /** Where container platforms and WSL put the driver, out of the dynamic linker's sight. */
  private static final List<String> OTHER_FOLDERS =
      List.of(
          "/usr/local/nvidia/lib64",
          "/run/nvidia/driver/usr/lib64",
          "/run/nvidia/driver/usr/lib/x86_64-linux-gnu",
          "/run/nvidia/driver/usr/lib/aarch64-linux-gnu",
          "/home/kubernetes/bin/nvidia/lib64",
          "/usr/lib/wsl/lib");

  private static final Pattern VERSIONED = Pattern.compile(".*\\.so\\.(\\d{3}(?:\\.\\d+){1,2})");

  private LibraryFile(NativeLibrary library, Path path, Cause ifUseless) {
    this(library, path, stampOf(path), ifUseless);
  }

  /** Loads {@code configured}, or else the library that {@code nvidia-smi} would use. */
  static LibraryFile load(@Nullable Path configured) throws DriverException {
    if (configured != null) {
      return loadFrom(configured.toAbsolutePath(), Cause.NO_NAMED_LIBRARY);
    }
    NativeLibrary found;
    try {
      found = NativeLibrary.getInstance(NAME);
    } catch (UnsatisfiedLinkError notOnTheLinkersPath) {
      for (String folder : OTHER_FOLDERS) {
        if (Files.exists(Path.of(folder, NAME))) {
          return loadFrom(Path.of(folder, NAME), Cause.NO_LIBRARY);
        }
      }
      throw new DriverException(
          Cause.NO_LIBRARY,
          "The NVML library "
              + NAME
              + " was not found. Install the NVIDIA driver, or name the file with --nvml-library.");
    }
    return new LibraryFile(found, pathOf(found), Cause.NO_LIBRARY);
  }

  private static LibraryFile loadFrom(Path path, Cause ifUseless) throws DriverException {
    if (!Files.isRegularFile(path)) {
      throw new DriverException(
          ifUseless,
          "The NVML library "
              + path
              + " was not found. Install the NVIDIA driver, or correct --nvml-library.");
    }
    try {
      // By its real name: the linker hands back what it has for a name, even if the link has moved.
      return new LibraryFile(
          NativeLibrary.getInstance(path.toRealPath().toString()), path, ifUseless);
    } catch (IOException | UnsatisfiedLinkError e) {
      String cause = String.valueOf(e.getMessage()).lines().limit(2).reduce("", (a, b) -> b);
      throw new DriverException(
          ifUseless,
          "The NVML library "
              + path
              + " cannot be loaded ("
              + Text.oneLine(cause, 200)
              + "). Install the NVIDIA driver again, or correct --nvml-library.");
    }
  }

  /** Asks the dynamic linker which file it chose. */
  private static Path pathOf(NativeLibrary library) {
    try (Memory info = new Memory(4L * Long.BYTES)) {
      Pointer symbol = library.getFunction(Call.INIT.symbol());
      int found =
          NativeLibrary.getProcess().getFunction("dladdr").invokeInt(new Object[] {symbol, info});
      return Path.of(found == 0 ? NAME : info.getPointer(0).getString(0));
    } catch (UnsatisfiedLinkError notNvml) {
      return Path.of(NAME);
    }
  }

  boolean replaced() {
    return !stampOf(path).equals(stamp);
  }

  /** The driver version in the name of the file that is installed now. */
  Optional<String> installedVersion() {
    try {
      Matcher name = VERSIONED.matcher(path.toRealPath().toString());
      return name.matches() ? Optional.of(name.group(1)) : Optional.empty();
    } catch (IOException gone) {
      return Optional.empty();
    }
  }

  private static String stampOf(Path path) {
    try {
      BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
      return file.fileKey() + " " + file.lastModifiedTime().toMillis();
    } catch (IOException gone) {
      return "";
    }
  }
}
