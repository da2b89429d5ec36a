package gpukeeper.dist;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The part of the build's JDK that gpukeeper needs. */
final class JavaRuntime {
  /**
   * What the libraries load. Jetty's TLS reads names with java.naming, EC keys are common, and the
   * Kubernetes client is built on java.net.http.
   */
  private static final String FOR_LIBRARIES =
      "java.logging,java.management,java.naming,java.net.http,jdk.crypto.ec,jdk.unsupported";

  private static final Path JDK = Path.of(System.getProperty("java.home"));
  private static final String SHORT_RUN = "-J-XX:TieredStopAtLevel=1";

  private JavaRuntime() {}

  static Path link(Release release) throws IOException, InterruptedException {
    String classes = release.target().resolve("classes").toString();
    String ours =
        run(JDK, "jdeps", SHORT_RUN, "--print-module-deps", "--ignore-missing-deps", classes);
    Path runtime = release.scratch().resolve("runtime");
    // Uncompressed classes are mapped and shared, and the package is compressed anyway.
    run(
        JDK,
        "jlink",
        SHORT_RUN,
        "--add-modules=" + ours + "," + FOR_LIBRARIES,
        "--strip-java-debug-attributes",
        "--no-header-files",
        "--no-man-pages",
        "--output=" + runtime);
    // The class data archive spares every command a good part of its start.
    run(runtime, "java", "-Xshare:dump", "-XX:+UseSerialGC", "-Xmx64m");
    return runtime;
  }

  private static String run(Path home, String tool, String... arguments)
      throws IOException, InterruptedException {
    Path program = home.resolve("bin").resolve(tool);
    if (!Files.isExecutable(program)) {
      throw new IOException("There is no " + program + ". Set JAVA_HOME to a whole JDK.");
    }
    List<String> command = new ArrayList<>(List.of(program.toString()));
    command.addAll(List.of(arguments));
    return Tools.run(home, command);
  }
}
