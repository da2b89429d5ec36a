package gpukeeper.selftest.report;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Starts the run's processes away from the node's own gpukeeper, and leaves none behind. */
final class Children {
  private static final List<String> JVM_FLAGS =
      List.of(
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-XX:-UsePerfData",
          "-Xmx256m",
          // What a C program has. The driver compiles PTX on the caller's stack.
          "-Xss8m",
          "--enable-native-access=ALL-UNNAMED");

  private static final List<String> PROPERTIES =
      List.of(
          "java.class.path", "file.encoding", "jna.boot.library.path", "jna.platform.library.path");

  /** These say where to read. Any other setting could point at the node's real folders. */
  private static final Set<String> KEPT_VARIABLES =
      Set.of("GPUKEEPER_KERNEL_LOG", "GPUKEEPER_SYS_ROOT");

  /** Ends a command when its input closes, which it also does if we are killed. */
  private static final String WHILE_INPUT_IS_OPEN =
      "exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL $$) >/dev/null 2>&1 & exec \"$@\" 3<&-";

  private final Output output;
  private final @Nullable Path library;
  private final Path scratch;
  private final Path config;
  private final List<Child> started = new ArrayList<>();
  private boolean over;

  Children(Output output, @Nullable Path library) throws IOException {
    this.output = output;
    this.library = library == null ? null : library.toAbsolutePath();
    this.scratch = makeScratch(output.folder);
    this.config = Files.writeString(scratch.resolve("config.yaml"), "ipmi: {enabled: false}\n");
  }

  private static Path makeScratch(Path otherwise) throws IOException {
    try {
      return Files.createTempDirectory("gpukeeper-report");
    } catch (IOException noTemporaryFolder) {
      return Files.createTempDirectory(otherwise, "scratch");
    }
  }

  /** One of our classes in a JVM of its own. Its argument is the NVML library, if one is named. */
  Child java(String name, Class<?> main) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(JVM_FLAGS);
    PROPERTIES.forEach(key -> command.add("-D" + key + "=" + System.getProperty(key, "")));
    command.add(main.getName());
    if (library != null) {
      command.add(library.toString());
    }
    return startOwn(name, command);
  }

  Path newFolder() throws IOException {
    return Files.createTempDirectory(scratch, "run");
  }

  /** A command of the installed gpukeeper, with {@code folder} as its state and run folder. */
  Child gpukeeper(String name, Path folder, String... words) throws IOException {
    List<String> command = new ArrayList<>();
    if (words[0].equals("run")) {
      command.addAll(List.of("/bin/sh", "-c", WHILE_INPUT_IS_OPEN, "sh"));
    }
    command.add(Path.of(System.getProperty("gpukeeper.home"), "bin", "gpukeeper").toString());
    command.addAll(List.of(words));
    command.addAll(List.of("--config", config.toString()));
    command.addAll(List.of("--state-dir", folder.toString(), "--run-dir", folder.toString()));
    if (library != null) {
      command.addAll(List.of("--nvml-library", library.toString()));
    }
    return startOwn(name, command);
  }

  /** The user's job, in their folder and environment. Its output is theirs, and is not kept. */
  Child job(List<String> words) throws IOException {
    List<String> command =
        new ArrayList<>(List.of("/bin/sh", "-c", "exec \"$@\" 2>&1 >/dev/null </dev/null", "sh"));
    command.addAll(words);
    return start("job", new ProcessBuilder(command), false);
  }

  private Child startOwn(String name, List<String> command) throws IOException {
    // In the scratch folder, which is where a crashed JVM leaves its long report.
    ProcessBuilder builder = new ProcessBuilder(command).directory(scratch.toFile());
    builder
        .environment()
        .keySet()
        .removeIf(
            key ->
                key.equals("NOTIFY_SOCKET")
                    || (key.startsWith("GPUKEEPER_") && !KEPT_VARIABLES.contains(key)));
    // Neither CUDA nor JNA is to leave anything in the user's home.
    builder.environment().put("CUDA_CACHE_DISABLE", "1");
    builder.environment().put("XDG_CACHE_HOME", scratch.toString());
    return start(name, builder, true);
  }

  private synchronized Child start(String name, ProcessBuilder command, boolean logged)
      throws IOException {
    if (over) {
      throw new IOException("The run is over.");
    }
    Child child =
        new Child(name, command, logged ? line -> output.append(Output.LOG, line) : line -> {});
    started.add(child);
    return child;
  }

  synchronized void killAll() {
    over = true;
    started.forEach(Child::kill);
    try (Stream<Path> files = Files.walk(scratch)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    } catch (IOException | UncheckedIOException goneAlready) {
      // Nothing in it matters.
    }
  }
}
