package gpukeeper.dist;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPOutputStream;
import org.vafer.jdeb.shaded.commons.compress.archivers.tar.TarArchiveOutputStream;

/** One folder that runs wherever it is unpacked. */
final class Tarball {
  private Tarball() {}

  static Path write(Release release, Layout layout) throws IOException {
    String top = "gpukeeper-" + release.version();
    Path file = release.output().resolve(top + "-linux-" + release.processor().kernel + ".tar.gz");
    return pack(layout.home(), top, file);
  }

  /** Writes the folder to the file, under the name {@code top}. */
  static Path pack(Path folder, String top, Path file) throws IOException {
    try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file));
        TarArchiveOutputStream tar = new TarArchiveOutputStream(new GZIPOutputStream(out))) {
      tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
      add(tar, folder, top);
      for (Path path : FileTrees.below(folder)) {
        add(tar, path, top + "/" + folder.relativize(path));
      }
    }
    return file;
  }

  private static void add(TarArchiveOutputStream tar, Path path, String name) throws IOException {
    tar.putArchiveEntry(FileTrees.tarEntry(path, name));
    try (InputStream in = FileTrees.content(path)) {
      in.transferTo(tar);
    }
    tar.closeArchiveEntry();
  }
}
