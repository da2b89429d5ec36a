package gpukeeper.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the C stand-ins with gcc. Results stay under {@code target/}, named by their inputs. */
final class LibraryBuild {
  private static final Path CACHE = Path.of("target/stand-in").toAbsolutePath();
  private static final List<String> FLAGS =
      List.of("-std=gnu11", "-O2", "-g", "-fPIC", "-Wall", "-Wextra", "-Werror");

  private LibraryBuild() {}

  /** A library that exports just these symbols, built against NVIDIA's header if one is named. */
  static synchronized Path exporting(Collection<String> symbols, @Nullable Path nvidiaHeader)
      throws IOException {
    Path object = compile(nvidiaHeader);
    String exports = "{ global: " + String.join("; ", symbols) + "; local: *; };\n";
    String name = digest(object + exports);
    Path script = Files.writeString(CACHE.resolve(name + ".exports"), exports);
    // Symbolic, since a test JVM may hold several copies, each with a state of its own.
    return gcc(
        name + ".so",
        List.of(
            "-shared",
            "-Wl,-Bsymbolic,-z,defs,-soname,libnvidia-ml.so.1",
            "-Xlinker",
            "--version-script=" + script,
            object.toString(),
            "-pthread",
            "-ldl"));
  }

  /** The stand-in for libcuda. It is built for this processor, whose FMA the kernels need. */
  static synchronized Path cuda() throws IOException {
    Path source = Layout.SOURCES.resolve("cuda/libcuda.c");
    List<String> arguments = new ArrayList<>(FLAGS);
    arguments.addAll(
        List.of("-O3", "-march=native", "-ffp-contract=off", "-shared", source.toString(), "-lm"));
    String inputs = Files.readString(source) + Files.readString(Path.of("src/main/cuda/kernels.c"));
    return gcc(digest(arguments + inputs) + ".so", arguments);
  }

  private static Path compile(@Nullable Path nvidiaHeader) throws IOException {
    List<String> arguments = new ArrayList<>(FLAGS);
    arguments.addAll(List.of("-r", "-nostdlib"));
    StringBuilder inputs = new StringBuilder();
    if (nvidiaHeader != null) {
      arguments.addAll(
          List.of("-DWITH_NVIDIA_HEADER", "-I" + nvidiaHeader.toAbsolutePath().getParent()));
      inputs.append(UUID.nameUUIDFromBytes(Files.readAllBytes(nvidiaHeader)));
    }
    try (Stream<Path> files = Files.list(Layout.SOURCES)) {
      for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
        inputs.append(Files.readString(file));
        if (file.toString().endsWith(".c")) {
          arguments.add(file.toString());
        }
      }
    }
    return gcc(digest(arguments + inputs.toString()) + ".o", arguments);
  }

  private static Path gcc(String name, List<String> arguments) throws IOException {
    Path result = Files.createDirectories(CACHE).resolve(name);
    if (!Files.exists(result)) {
      Path draft = CACHE.resolve(name + "." + ProcessHandle.current().pid());
      List<String> command = new ArrayList<>(List.of("gcc", "-o", draft.toString()));
      command.addAll(arguments);
      Cli gcc = Cli.run(new ProcessBuilder(command));
      if (gcc.status() != 0) {
        throw new IllegalStateException("gcc could not build the stand-in:\n" + gcc.err());
      }
      Files.move(draft, result, StandardCopyOption.ATOMIC_MOVE);
    }
    return result;
  }

  private static String digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString();
  }
}
