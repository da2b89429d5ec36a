package gpukeeper.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** One pass over the logs and the archive, newest job first, in little memory. */
final class JobReader {
  private static final int MOST_TRIES = 20;
  private static final Duration PAUSE = Duration.ofMillis(10);

  private final Path folder;
  private final JobQuery query;
  private final Consumer<String> warn;
  private final Predicate<JobUsage> visitor;
  private boolean done;
  private int badLines;
  private int badBlocks;

  private JobReader(
      Path folder, JobQuery query, Consumer<String> warn, Predicate<JobUsage> visitor) {
    this.folder = folder;
    this.query = query;
    this.warn = warn;
    this.visitor = visitor;
  }

  /** The visitor returns whether it wants more. */
  static void visit(
      Path folder, JobQuery query, Consumer<String> warn, Predicate<JobUsage> visitor) {
    JobReader reader = new JobReader(folder, query, warn, visitor);
    for (int tries = 1; !reader.read(tries == MOST_TRIES); tries++) {
      Threads.pause(PAUSE);
    }
  }

  /** Reads nothing if a log moved while they were being opened, unless told to {@code insist}. */
  private boolean read(boolean insist) {
    List<Path> paths = List.of(folder.resolve(JobLog.NAME), folder.resolve(JobLog.OLDER_NAME));
    List<Optional<Object>> before = paths.stream().map(JobReader::inode).toList();
    List<String> troubles = new ArrayList<>();
    Map<Path, FileChannel> logs = new LinkedHashMap<>();
    try {
      paths.forEach(path -> open(path, troubles::add).ifPresent(log -> logs.put(path, log)));
      List<ArchiveFile> archive = archive(troubles::add);
      if (!insist
          && !(before.equals(paths.stream().map(JobReader::inode).toList())
              && archive.equals(archive(again -> {})))) {
        return false;
      }
      for (String trouble : troubles) {
        warn.accept(trouble);
      }
      logs.forEach((path, log) -> readFile(path, log, false));
      archive.forEach(this::readArchived);
      return true;
    } finally {
      logs.values().forEach(JobReader::close);
    }
  }

  private void readArchived(ArchiveFile file) {
    // The plain one goes only once the other is whole.
    if (!done && !readIfThere(file.plain(), false)) {
      readIfThere(file.compressed(), true);
    }
  }

  private boolean readIfThere(Path file, boolean compressed) {
    Optional<FileChannel> channel = open(file, warn);
    try {
      channel.ifPresent(it -> readFile(file, it, compressed));
      return channel.isPresent();
    } finally {
      channel.ifPresent(JobReader::close);
    }
  }

  private void readFile(Path file, FileChannel channel, boolean compressed) {
    badLines = 0;
    badBlocks = 0;
    try {
      if (compressed) {
        readBlocks(channel);
      } else {
        readLines(new LinesBackwards(channel), file.endsWith(JobLog.NAME));
      }
    } catch (IOException e) {
      warn.accept(JobFiles.cannotRead(file, e) + ", so some of its jobs are left out.");
    }
    if (badBlocks > 0) {
      String leftOut =
          "%s is damaged or cut short in %s place(s), whose jobs are left out. Restore it from a"
              + " backup, if there is one.";
      warn.accept(leftOut.formatted(file, badBlocks));
    }
    if (badLines > 0) {
      String leftOut = "%s line(s) of %s are damaged or from a newer gpukeeper, and are left out.";
      warn.accept(leftOut.formatted(badLines, file));
    }
  }

  private void readBlocks(FileChannel channel) throws IOException {
    List<GzipBlock> blocks = GzipBlock.allIn(channel);
    GzipBlock last = blocks.get(blocks.size() - 1);
    if (last.end() > channel.size()) {
      blocks = blocks.subList(0, blocks.size() - 1);
      badBlocks++;
    } else if (last.more()) {
      badBlocks++;
    }
    for (int i = blocks.size() - 1; i >= 0 && !done; i--) {
      if (query.mayWant(blocks.get(i))) {
        Optional<byte[]> lines = blocks.get(i).unpack(channel);
        badBlocks += lines.isEmpty() ? 1 : 0;
        readLines(new LinesBackwards(lines.orElse(new byte[0])), false);
      }
    }
  }

  /** The last line of a file that is {@code growing} may be yet to be finished. */
  private void readLines(LinesBackwards lines, boolean growing) throws IOException {
    boolean unfinished = growing;
    for (String line; !done && (line = lines.previous()) != null; unfinished = false) {
      if (!line.isBlank() && query.mayWant(line)) {
        Optional<JobUsage> job = JobLine.parse(new String(line.getBytes(ISO_8859_1), UTF_8));
        badLines += job.isEmpty() && !unfinished ? 1 : 0;
        done = job.isPresent() && query.wants(job.get()) && !visitor.test(job.get());
      }
    }
  }

  private List<ArchiveFile> archive(Consumer<String> trouble) {
    try {
      return ArchiveFile.allIn(folder);
    } catch (IOException e) {
      trouble.accept(leftOut(ArchiveFile.folderIn(folder), e));
      return List.of();
    }
  }

  private static Optional<FileChannel> open(Path file, Consumer<String> trouble) {
    try {
      SafeFiles.requireRegular(file);
      return Optional.of(FileChannel.open(file, NOFOLLOW_LINKS));
    } catch (NoSuchFileException none) {
      return Optional.empty();
    } catch (IOException e) {
      trouble.accept(leftOut(file, e));
      return Optional.empty();
    }
  }

  private static String leftOut(Path file, IOException e) {
    return JobFiles.cannotRead(file, e) + ", so its jobs are left out.";
  }

  private static Optional<Object> inode(Path file) {
    try {
      return Optional.ofNullable(
          Files.readAttributes(file, BasicFileAttributes.class, NOFOLLOW_LINKS).fileKey());
    } catch (IOException none) {
      return Optional.empty();
    }
  }

  private static void close(FileChannel channel) {
    try {
      channel.close();
    } catch (IOException harmless) {
      // It was only read.
    }
  }
}
