package gpukeeper.scheduler.slurm.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.attribute.PosixFilePermission.GROUP_WRITE;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_WRITE;

import gpukeeper.jobs.JobUsage;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Where the hooks and the daemon meet. Each writes in a folder of its own, and reads the other. */
final class Spool {
  private record Read(long bytes, JobRecord record) {}

  private final Path records;
  private final Path figures;
  private Map<String, Read> known = Map.of();

  Spool(Path runFolder) {
    records = runFolder.resolve("slurm");
    figures = runFolder.resolve("slurm-usage");
  }

  /** Whether a hook has ever run. On a node without Slurm this is all that is done. */
  boolean exists() {
    return records.toFile().exists();
  }

  /** Lines are only ever added, so a file of the same size is not read again. */
  List<JobRecord> read() throws IOException {
    checkOwner();
    Map<String, Read> now = new HashMap<>();
    for (String name : names(records)) {
      if (!name.endsWith(".job")) {
        continue;
      }
      try {
        Path file = records.resolve(name);
        long bytes = Files.size(file);
        Read before = known.get(name);
        if (before != null && before.bytes() == bytes) {
          now.put(name, before);
        } else {
          JobRecord.parse(name, new String(SafeFiles.read(file), UTF_8))
              .ifPresent(record -> now.put(name, new Read(bytes, record)));
        }
      } catch (NoSuchFileException justRemoved) {
        // Its job is done with.
      }
    }
    known = now;
    return now.values().stream().map(Read::record).toList();
  }

  private void checkOwner() throws IOException {
    PosixFileAttributes folder =
        Files.readAttributes(records, PosixFileAttributes.class, NOFOLLOW_LINKS);
    String owner = folder.owner().getName();
    if (!folder.isDirectory()
        || !List.of("root", "0", System.getProperty("user.name")).contains(owner)
        || folder.permissions().contains(GROUP_WRITE)
        || folder.permissions().contains(OTHERS_WRITE)) {
      throw new IOException(
          records
              + " is not a folder that only root can write, so a job could forge its records."
              + " Remove it, and the next prolog makes it anew");
    }
  }

  /** The records whose figures have been written. Those of removed records are removed too. */
  Set<String> answered() throws IOException {
    Set<String> names = Set.of(names(figures));
    for (String name : names) {
      if (!known.containsKey(name)) {
        Files.deleteIfExists(figures.resolve(name));
      }
    }
    return names;
  }

  void answer(JobRecord record, JobUsage job) throws IOException {
    SafeFiles.replace(figures.resolve(record.file()), SacctFigures.of(job) + "\n");
  }

  private static String[] names(Path folder) {
    String[] names = folder.toFile().list();
    return names == null ? new String[0] : names;
  }
}
