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
    for (Path path : FileTrees.below(layout.home())) {
      Files.setLastModifiedTime(path, FileTime.from(time));
    }
    String home = Layout.HOME.substring(1);
    Tools.run(
        layout.root(),
        List.of(
            layout.home() + "/runtime/bin/java",
            "-Xshare:dump",
            "-XX:+UseSerialGC",
            "-Xmx64m",
            "-XX:SharedClassListFile=" + home + "/lib/classes.list",
            "-XX:SharedArchiveFile=" + home + "/lib/classes.jsa",
            "-cp",
            home + "/lib/gpukeeper.jar"));
    String stamp = "LC_ALL=C home=$0 && . $home/libexec/gpukeeper-java.sh && printf / && stamp";
    FileTrees.write(
        layout.home().resolve("lib/classes.jsa.stamp"),
        Tools.run(layout.root(), List.of("sh", "-c", stamp, home)) + "\n");
  }
}
