package gpukeeper.testing;

import static gpukeeper.testing.Unchecked.io;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

public final class Folders {
  private Folders() {}

  /** Deletes a folder and all that is in it. Links are not followed. */
  public static void delete(Path folder) {
    for (Path file : io(() -> deepestFirst(folder))) {
      io(() -> Files.deleteIfExists(file));
    }
  }

  private static List<Path> deepestFirst(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.sorted(Comparator.reverseOrder()).toList();
    }
  }
}
