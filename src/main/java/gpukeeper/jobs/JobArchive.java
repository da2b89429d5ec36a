package gpukeeper.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import gpukeeper.util.Clock;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;

/**
 * Moves full logs to the archive, compresses them, and deletes them when they are old. A log only
 * ever moves by a rename, so a kill leaves each job in one place. Age is counted in hours of the
 * boot's clock as well as by the calendar, which may be years ahead.
 */
final class JobArchive {
  static final long FULL_BYTES = 2 << 20;

  private static final int BLOCK_BYTES = 32 << 10;
  private static final int LARGEST_BLOCK = 1 << 20;
  private static final long HOUR = Duration.ofHours(1).toNanos();

  /** The names of the components are part of the stored format. */
  private record Age(int version, long hours) {
    static final int VERSION = 1;
  }

  private final Path folder;
  private final Path log;
  private final Path olderLog;
  private final Path ageFile;
  private final Disk disk;
  private final Clock clock;
  private final Duration keep;
  private long hours;
  private long savedHours;
  private long countedUpTo;

  JobArchive(Path folder, Disk disk, Clock clock, Duration keep) {
    this.folder = folder;
    this.log = folder.resolve(JobLog.NAME);
    this.olderLog = folder.resolve(JobLog.OLDER_NAME);
    this.ageFile = folder.resolve("jobs-age.json");
    this.disk = disk;
    this.clock = clock;
    this.keep = keep;
    countedUpTo = clock.nanos();
    try {
      hours = Math.max(0, Json.read(ageFile, Age.VERSION, Age.class).hours());
    } catch (IOException noneOrDamaged) {
      // The count goes on from the newest archive, which can only keep the records for longer.
    }
    savedHours = hours;
  }

  /** Needs no space, and may free some. */
  void deleteOld() throws IOException {
    List<ArchiveFile> files = ArchiveFile.allIn(folder);
    long passed = (clock.nanos() - countedUpTo) / HOUR;
    countedUpTo += passed * HOUR;
    hours = files.stream().mapToLong(ArchiveFile::hour).reduce(hours + passed, Math::max);
    String firstDayKept = day(clock.now().minus(keep));
    for (ArchiveFile file : files) {
      if (hours - file.hour() > keep.toHours() + 1 && file.day().compareTo(firstDayKept) < 0) {
        disk.delete(file.compressed());
        disk.delete(file.plain());
      }
    }
  }

  /** Follows {@link #deleteOld}, while no write to the log is in doubt. */
  void rotateIfDue() throws IOException {
    // A quiet node's log would not fill in years, and its jobs would never grow old.
    long period = Math.max(1, keep.toHours() / 10);
    if (sizeOf(log) > FULL_BYTES || hours / period != savedHours / period) {
      rotate();
    }
    if (hours != savedHours && (Files.exists(log) || Files.exists(ageFile))) {
      byte[] text = (Json.compact(new Age(Age.VERSION, hours)) + "\n").getBytes(UTF_8);
      savedHours = hours;
      disk.replace(ageFile, (draft, channel) -> disk.write(draft, channel, text, 0));
    }
    savedHours = hours;
    for (ArchiveFile file : ArchiveFile.allIn(folder)) {
      if (Files.exists(file.plain(), NOFOLLOW_LINKS)) {
        compress(file);
      }
    }
  }

  private void rotate() throws IOException {
    if (Files.exists(olderLog, NOFOLLOW_LINKS)) {
      Path archive = ArchiveFile.folderIn(folder);
      SafeFiles.makeFolder(archive);
      long newest =
          ArchiveFile.allIn(folder).stream().mapToLong(ArchiveFile::number).max().orElse(0);
      disk.move(olderLog, new ArchiveFile(archive, newest + 1, day(clock.now()), hours).plain());
      SafeFiles.syncFolder(archive);
    }
    if (sizeOf(log) > 0) {
      disk.move(log, olderLog);
      disk.open(log).close();
      SafeFiles.syncFolder(folder);
    }
  }

  /** Byte for byte, so that nothing is lost that this version cannot read. */
  private void compress(ArchiveFile file) throws IOException {
    disk.replace(file.compressed(), (draft, channel) -> pack(file.plain(), draft, channel));
    SafeFiles.syncFolder(file.folder());
    disk.delete(file.plain());
  }

  private void pack(Path plain, Path draft, FileChannel channel) throws IOException {
    try (InputStream in = new BufferedInputStream(SafeFiles.open(plain))) {
      byte[] block = nextBlock(in);
      do {
        byte[] next = nextBlock(in);
        disk.write(draft, channel, GzipBlock.pack(block, next.length == 0), channel.size());
        block = next;
      } while (block.length > 0);
    }
    disk.sync(draft, channel);
  }

  private static byte[] nextBlock(InputStream in) throws IOException {
    ByteArrayOutputStream block = new ByteArrayOutputStream();
    block.write(in.readNBytes(BLOCK_BYTES));
    for (int next = in.read(); next >= 0; next = in.read()) {
      block.write(next);
      if (next == '\n' || block.size() >= LARGEST_BLOCK) {
        break;
      }
    }
    return block.toByteArray();
  }

  private static long sizeOf(Path file) throws IOException {
    return Files.isRegularFile(file, NOFOLLOW_LINKS) ? Files.size(file) : 0;
  }

  private static String day(Instant time) {
    return LocalDate.ofInstant(time, ZoneOffset.UTC).toString();
  }
}
