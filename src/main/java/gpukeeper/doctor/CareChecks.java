package gpukeeper.doctor;

import gpukeeper.util.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Whether what {@code enforce} would run is there, before the night in which it is needed. */
public final class CareChecks {
  private static final String LIBCUDA = "libcuda.so.1";

  /** The loader also looks there for a library that its cache lacks. */
  private static final String STANDARD_FOLDERS =
      "/usr/lib64:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib";

  private CareChecks() {}

  /** {@code asking} is the setting for which cards are tested. */
  public static void examineTest(
      String asking, Optional<List<String>> command, DoctorReport report) {
    String cannot = asking + " is on, but no card can be tested: ";
    if (command.isPresent() && !isThere(command.get().get(0))) {
      report.broken(
          "test",
          cannot + "the program of test.command, " + command.get().get(0) + ", is not found.",
          "Install it, or give its full path.");
    } else if (command.isEmpty() && !loaderKnowsCuda()) {
      report.broken(
          "test",
          cannot + "the loader knows no " + LIBCUDA + ".",
          "Install the driver's CUDA library and run `ldconfig`, or set test.command.");
    } else {
      report.ok("test", command.map(words -> words.get(0)).orElse(LIBCUDA) + " is there.");
    }
  }

  public static void examineHealing(String asking, DoctorReport report) {
    if (isThere("nvidia-smi")) {
      report.ok("reset", "nvidia-smi is there.");
    } else {
      report.broken(
          "reset",
          asking + " is on, but no card can be reset: nvidia-smi is not on PATH.",
          "Install it, or add its folder to enforce's PATH.");
    }
    if (!isThere("nvidia-bug-report.sh")) {
      report.note(
          "reset",
          "nvidia-bug-report.sh is not on PATH, so a reboot wipes what NVIDIA asks for.",
          "Install it, or add its folder to enforce's PATH.");
    }
  }

  public static void examineOnChange(List<String> command, DoctorReport report) {
    if (isThere(command.get(0))) {
      report.ok("on-change", command.get(0) + " is there.");
    } else {
      report.broken(
          "on-change",
          "The program of enforce.on-change, " + command.get(0) + ", is not found.",
          "Install it, or give its full path.");
    }
  }

  private static boolean isThere(String program) {
    return Program.onPath(program).isPresent();
  }

  /** Without loading it, which a broken driver may not survive. */
  private static boolean loaderKnowsCuda() {
    String folders = System.getenv().getOrDefault("LD_LIBRARY_PATH", "") + ":" + STANDARD_FOLDERS;
    return Arrays.stream(folders.split(":", -1))
            .anyMatch(folder -> folder.startsWith("/") && Files.exists(Path.of(folder, LIBCUDA)))
        // A library of 32 bits has no architecture after the comma.
        || cachedLibraries().anyMatch(line -> line.strip().startsWith(LIBCUDA + " (libc6,"));
  }

  private static Stream<String> cachedLibraries() {
    Path ldconfig = Program.onPath("ldconfig").orElse(Path.of("/sbin/ldconfig"));
    try {
      return Program.run(List.of(ldconfig.toString(), "-p"), Duration.ofSeconds(10))
          .output()
          .lines();
    } catch (IOException noCache) {
      return Stream.empty();
    }
  }
}
