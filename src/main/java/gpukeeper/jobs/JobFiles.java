package gpukeeper.jobs;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.APPEND;

import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The jobs on disk: the open accounts in one file, and the finished jobs one to a line. */
public final class JobFiles {
  private static final int VERSION = 3;

  /** Its jobs only lack some fields. */
  private static final int OLDEST_VERSION = 1;

  /** The log then takes the place of the one before it, so both hold some 8,000 jobs. */
  private static final long FULL_BYTES = 2 << 20;

  private record Line(int version, JobUsage job) {
    Line {
      if (version < OLDEST_VERSION || version > VERSION || job == null) {
        throw new IllegalArgumentException("Not a job of this format");
      }
    }
  }

  private final Path folder;
  private final Path open;
  private final Path log;
  private final Path olderLog;

  /** Whether the log is known to end with a whole line. */
  private boolean atLineStart;

  public JobFiles(Path folder) {
    this.folder = folder;
    this.open = folder.resolve("jobs-running.json");
    this.log = folder.resolve("jobs.jsonl");
    this.olderLog = folder.resolve("jobs.jsonl.1");
  }

  Path folder() {
    return folder;
  }

  boolean areMissing() {
    return !Files.exists(open) && !Files.exists(log);
  }

  void writeOpen(RunningJobs accounts) throws IOException {
    SafeFiles.replace(open, Json.compact(accounts) + "\n");
  }

  Optional<RunningJobs> readOpen(Consumer<String> warn) {
    try {
      return Optional.of(Json.read(open, OLDEST_VERSION, RunningJobs.VERSION, RunningJobs.class));
    } catch (NoSuchFileException none) {
      return Optional.empty();
    } catch (IOException e) {
      warn.accept(
          cannotRead(open, e) + ". The running jobs' records will say that a part was not seen.");
      return Optional.empty();
    }
  }

  void append(List<JobUsage> jobs) throws IOException {
    SafeFiles.makeFolder(folder);
    if (Files.exists(log) && Files.size(log) > FULL_BYTES) {
      Files.move(log, olderLog, StandardCopyOption.ATOMIC_MOVE);
    }
    boolean exists = Files.exists(log, NOFOLLOW_LINKS);
    // A torn line must not swallow the next one.
    StringBuilder lines =
        new StringBuilder(exists && !atLineStart && !textOf(log).endsWith("\n") ? "\n" : "");
    jobs.forEach(job -> lines.append(Json.compact(new Line(VERSION, job))).append('\n'));
    atLineStart = false;
    try (FileChannel channel =
        exists
            ? FileChannel.open(log, APPEND, NOFOLLOW_LINKS)
            : SafeFiles.create(log, SafeFiles.PUBLIC)) {
      SafeFiles.writeAll(channel, lines.toString());
      channel.force(false);
    }
    atLineStart = true;
  }

  /** The last {@code most} finished jobs, newest first. */
  List<JobUsage> readFinished(int most, Consumer<String> warn) {
    List<JobUsage> jobs = new ArrayList<>();
    for (Path file : List.of(log, olderLog)) {
      try {
        if (jobs.size() < most) {
          readBackwards(file, most, jobs, warn);
        }
      } catch (NoSuchFileException none) {
        // No job has finished yet, or not that many.
      } catch (IOException e) {
        warn.accept(cannotRead(file, e) + ", so its jobs are left out.");
      }
    }

    return jobs;
  }

  private static void readBackwards(Path file, int most, List<JobUsage> jobs, Consumer<String> warn)
      throws IOException {
    List<String> lines = textOf(file).lines().filter(line -> !line.isBlank()).toList();
    int unreadable = 0;
    for (int i = lines.size() - 1; i >= 0 && jobs.size() < most; i--) {
      try {
        jobs.add(Json.parse(lines.get(i), Line.class).job());
      } catch (IOException damagedOrNewer) {
        unreadable++;
      }
    }
    if (unreadable > 0) {
      String leftOut = "%s line(s) of %s are damaged or from a newer gpukeeper, and are left out.";
      warn.accept(leftOut.formatted(unreadable, file));
    }
  }

  private static String cannotRead(Path file, IOException e) {
    return "Cannot read " + file + " (" + SafeFiles.explain(e) + ")";
  }

  private static String textOf(Path file) throws IOException {
    return new String(SafeFiles.read(file), StandardCharsets.UTF_8);
  }

  /** For a command. With no daemon, what was running is shown as far as it was seen. */
  public JobsState read(int mostFinished, Consumer<String> warn) {
    // In this order, a job that finishes meanwhile is in both files rather than in neither.
    Optional<RunningJobs> running = readOpen(warn);
    List<JobUsage> finished = readFinished(mostFinished, warn);

    List<JobUsage> jobs = new ArrayList<>();
    for (SavedAccount account : running.map(RunningJobs::accounts).orElse(List.of())) {
      if (finished.stream().noneMatch(account.usage()::isSameRun)) {
        jobs.add(account.usage());
      }
    }
    jobs.addAll(finished);
    return new JobsState(jobs, running.map(RunningJobs::strayProcesses).orElse(List.of()));
  }
}
