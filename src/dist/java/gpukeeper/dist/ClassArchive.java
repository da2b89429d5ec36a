package gpukeeper.dist;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;

/** The class archive of the image, which has no installation step that could make one. */
final class ClassArchive {
  private ClassArchive() {}

  /**
   * Adds it to the layout. The JVM and the launcher both compare each jar's path and time, so
   * {@code time} is that of the image's files, and the paths are relative to the root. Java 17
   * therefore maps it only when started in {@code /}.
   */
  static void add(Layout layout, Instant time) throws IOException, InterruptedException {
    String home = Layout.HOME.substring(1);
    // Java 17 leaves out, without a word, the classes of a jar whose whole path has a space.
    Path plain = Files.createTempDirectory("gpukeeper-image");
    try {
      FileTrees.copy(layout.home().resolve("lib"), plain.resolve(home + "/lib"));
      date(plain, time);
      Tools.run(
          plain,
          List.of(
              layout.home() + "/runtime/bin/java",
              "-Xshare:dump",
              "-XX:+UseSerialGC",
              "-Xmx64m",
              "-XX:SharedClassListFile=" + home + "/lib/classes.list",
              "-XX:SharedArchiveFile=" + layout.home() + "/lib/classes.jsa",
              "-cp",
              home + "/lib/gpukeeper.jar"));
    } finally {
      FileTrees.makeEmpty(plain);
      Files.delete(plain);
    }
    date(layout.home(), time);
    String stamp = "LC_ALL=C home=$0 && . $home/libexec/gpukeeper-java.sh && printf / && stamp";
    FileTrees.write(
        layout.home().resolve("lib/classes.jsa.stamp"),
        Tools.run(layout.root(), List.of("sh", "-c", stamp, home)) + "\n");
  }

  private static void date(Path folder, Instant time) throws IOException {
    for (Path path : FileTrees.below(folder)) {
      Files.setLastModifiedTime(path, FileTime.from(time));
    }
  }
}
