package gpukeeper.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.SafeFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Appends each job to the log once. A write that failed may have left any part of itself, so the
 * next one looks at what is there and goes on from it. Nothing is cut off, since a site's collector
 * would then read the file anew.
 */
final class JobLog {
  static final String NAME = "jobs.jsonl";
  static final String OLDER_NAME = "jobs.jsonl.1";

  /** Written between two syncs, and so the most that can be in doubt. */
  private static final int BATCH_BYTES = 64 << 10;

  /** More than a batch, and than the jobs that are written again after a deletion. */
  private static final int JOBS_IN_DOUBT = 500;

  private final Path folder;
  private final Path file;
  private final Disk disk;
  private boolean inDoubt = true;

  JobLog(Path folder, Disk disk) {
    this.folder = folder;
    this.file = folder.resolve(NAME);
    this.disk = disk;
  }

  /** The next jobs may be in the log already. */
  void doubt() {
    inDoubt = true;
  }

  /** Takes each line out of {@code waiting} once it is on the disk. */
  void append(Map<RunId, String> waiting) throws IOException {
    boolean settle = inDoubt;
    inDoubt = true;
    try (FileChannel channel = disk.open(file)) {
      if (channel.size() == 0) {
        SafeFiles.syncFolder(folder);
      }
      if (settle) {
        settle(channel, waiting);
      }
      while (!waiting.isEmpty()) {
        appendBatch(channel, waiting);
      }
    }
    inDoubt = false;
  }

  private void settle(FileChannel channel, Map<RunId, String> waiting) throws IOException {
    // After a failed sync Linux takes the pages for clean, and only a new write makes it try again.
    long from = Math.max(0, channel.size() - 2 * BATCH_BYTES);
    disk.write(file, channel, Disk.read(channel, from, 2 * BATCH_BYTES), from);
    disk.sync(file, channel);
    AtomicInteger seen = new AtomicInteger();
    JobReader.visit(
        folder,
        JobQuery.ALL,
        toldAtTheStart -> {},
        job -> {
          waiting.remove(RunId.of(job));
          return !waiting.isEmpty() && seen.incrementAndGet() < JOBS_IN_DOUBT;
        });
  }

  private void appendBatch(FileChannel channel, Map<RunId, String> waiting) throws IOException {
    List<RunId> runs = new ArrayList<>();
    ByteArrayOutputStream lines = new ByteArrayOutputStream();
    for (Map.Entry<RunId, String> job : waiting.entrySet()) {
      runs.add(job.getKey());
      lines.writeBytes((job.getValue() + "\n").getBytes(UTF_8));
      if (lines.size() >= BATCH_BYTES) {
        break;
      }
    }
    String text = lines.toString(ISO_8859_1);
    String torn = unfinishedLine(channel);
    // A torn line is finished if it is ours, and otherwise must not swallow the next one.
    String rest = text.startsWith(torn) ? text.substring(torn.length()) : "\n" + text;
    disk.write(file, channel, rest.getBytes(ISO_8859_1), channel.size());
    disk.sync(file, channel);
    runs.forEach(waiting::remove);
  }

  private static String unfinishedLine(FileChannel channel) throws IOException {
    return Objects.requireNonNullElse(new LinesBackwards(channel).previous(), "");
  }
}
