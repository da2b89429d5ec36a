package gpukeeper.jobs;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A log that has left for the archive. It is plain until it has been compressed.
 *
 * @param number gives the order, since the calendar can be set
 * @param day when it left, by the calendar in UTC
 * @param hour when it left, by the count that {@link JobArchive} keeps
 */
record ArchiveFile(Path folder, long number, String day, long hour) {
  private static final Pattern NAME =
      Pattern.compile(
          "(\\d{6}|[1-9]\\d{6,14})_([-+\\d]{10,16})_h(0|[1-9]\\d{0,14})\\.jsonl(\\.gz)?");

  static Path folderIn(Path stateFolder) {
    return stateFolder.resolve("jobs-archive");
  }

  /** Newest first. Files of other names are not ours. */
  static List<ArchiveFile> allIn(Path stateFolder) throws IOException {
    Path folder = folderIn(stateFolder);
    Set<ArchiveFile> all =
        new TreeSet<>(
            Comparator.comparingLong(ArchiveFile::number)
                .thenComparing(ArchiveFile::day)
                .thenComparingLong(ArchiveFile::hour)
                .reversed());
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        Matcher name = NAME.matcher(file.getFileName().toString());
        if (name.matches()) {
          all.add(
              new ArchiveFile(
                  folder,
                  Long.parseLong(name.group(1)),
                  name.group(2),
                  Long.parseLong(name.group(3))));
        }
      }
    } catch (NoSuchFileException none) {
      return List.of();
    } catch (DirectoryIteratorException e) {
      throw new IOException(e);
    }
    return List.copyOf(all);
  }

  Path plain() {
    return folder.resolve(String.format(Locale.ROOT, "%06d_%s_h%d.jsonl", number, day, hour));
  }

  Path compressed() {
    return Path.of(plain() + ".gz");
  }
}
