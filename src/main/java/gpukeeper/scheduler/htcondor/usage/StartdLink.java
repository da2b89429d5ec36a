package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the startd's watcher, and follows its slots file for the price of one stat a look. The
 * startd may be in a container, with pids and paths of its own.
 */
final class StartdLink {
  /**
   * The running {@code gpukeeper-job-watch} of a startd.
   *
   * @param user who runs it, and so must own the slots file
   * @param slotsFile as it calls it
   */
  private record Watcher(Entry process, long user, String slotsFile) {}

  private static final String SCRIPT = "gpukeeper-job-watch";

  /** The kernel keeps only this much of a name. */
  private static final String TASK_NAME = SCRIPT.substring(0, 15);

  private static final Logger LOG = LoggerFactory.getLogger(StartdLink.class);

  /** In ticks. A reconfiguration replaces the watcher, but seldom moves its file. */
  private static final long SEARCH_PERIOD = 200;

  /** In ticks. By then a watcher has written down the startd's answer, or that none came. */
  private static final long FIRST_WRITE = 3_000;

  private final ProcessTable table;
  private final Path runFolder;
  private final Set<Long> startdUsers;
  private @Nullable Watcher watcher;
  private @Nullable Path file;
  private @Nullable SlotsFile slots;
  private @Nullable String problem;
  private long searchDue;
  private String version = "";

  StartdLink(ProcessTable table, Path runFolder, Set<Long> startdUsers) {
    this.table = table;
    this.runFolder = runFolder;
    this.startdUsers = startdUsers;
  }

  /** What the startd last said. Empty until it has said anything. */
  Optional<SlotsFile> look(long now) {
    if (now >= searchDue) {
      searchDue = now + SEARCH_PERIOD;
      if (watcher == null || !table.isAlive(watcher.process())) {
        table.search(process -> process.name().equals(TASK_NAME)).stream()
            .filter(this::isStartdsChild)
            .flatMap(process -> asWatcher(process).stream())
            .findFirst()
            .ifPresent(this::follow);
      } else if (problem != null) {
        follow(watcher);
      }
    }
    if (watcher != null && file != null) {
      readIfChanged(watcher, file, now);
    }
    return Optional.ofNullable(slots);
  }

  /** Why the startd's latest word cannot be had. */
  @Nullable String problem() {
    return problem;
  }

  /** Changes with each new watcher, whose files may be elsewhere. */
  String watcherKey() {
    return watcher == null ? "" : watcher.process().key();
  }

  /** Who HTCondor is when it is not root. */
  long condorUser() {
    return watcher == null ? -1 : watcher.user();
  }

  Optional<Entry> starterOf(Claim claim) {
    return table.search(process -> process.started() == claim.started()).stream()
        .filter(process -> table.innerPid(process.pid()) == claim.starter())
        .filter(process -> watcher != null && process.parent() == watcher.process().parent())
        .findFirst();
  }

  /** Our name for a file of the startd's, which need not exist yet. */
  Path reach(String theirs) throws IOException {
    return pathsTo(watcher == null ? 0 : watcher.process().pid(), theirs).stream()
        .filter(path -> path.getParent() != null && Files.isDirectory(path.getParent()))
        .findFirst()
        .orElseThrow(() -> new IOException(theirs + ": its folder is out of the daemon's reach"));
  }

  private List<Path> pathsTo(long pid, String theirs) {
    try {
      return table.pathsTo(pid, Path.of(theirs));
    } catch (InvalidPathException unspellable) {
      return List.of();
    }
  }

  /** Any job can name a process as it likes, but cannot give it a parent of another user's. */
  private boolean isStartdsChild(Entry process) {
    return table.read(process.parent()).map(Entry::name).equals(Optional.of("condor_startd"))
        && startdUsers.contains(table.user(process.parent()).orElse(Long.MIN_VALUE));
  }

  /** Empty unless its arguments name our run folder. */
  private Optional<Watcher> asWatcher(Entry process) {
    List<String> words = table.arguments(process.pid());
    return words.size() > 3
            && words.get(1).endsWith(SCRIPT)
            && pathsTo(process.pid(), words.get(2)).stream()
                .anyMatch(folder -> UsageFiles.areIn(folder, runFolder))
        ? Optional.of(new Watcher(process, table.user(process.pid()).orElse(-1), words.get(3)))
        : Optional.empty();
  }

  private void follow(Watcher found) {
    watcher = found;
    try {
      file = reach(found.slotsFile());
    } catch (IOException e) {
      // A watcher that has just ended has no mounts to go by.
      if (table.isAlive(found.process())) {
        file = null;
        version = "";
        complain(SafeFiles.explain(e));
      }
    }
  }

  private void readIfChanged(Watcher from, Path at, long now) {
    try {
      BasicFileAttributes found = Files.readAttributes(at, BasicFileAttributes.class);
      String latest = found.fileKey() + " " + found.lastModifiedTime().toMillis();
      if (!latest.equals(version)) {
        SlotsFile read = read(at, from.user());
        version = latest;
        if (read.error() != null) {
          complain(at + ": " + read.error());
          return;
        }
        if (slots == null || problem != null) {
          LOG.info("Accounting for HTCondor's jobs, as named in {}", at);
        }
        slots = read;
        problem = null;
      }
    } catch (NoSuchFileException e) {
      if (slots == null && now - from.process().started() > FIRST_WRITE) {
        complain(SafeFiles.explain(e));
      }
    } catch (IOException e) {
      version = "";
      complain(SafeFiles.explain(e));
    }
  }

  private static SlotsFile read(Path file, long user) throws IOException {
    int owner = (Integer) Files.getAttribute(file, "unix:uid", LinkOption.NOFOLLOW_LINKS);
    if (Integer.toUnsignedLong(owner) != user) {
      throw new FileSystemException(file.toString(), null, "it is not HTCondor's own file");
    }
    return SlotsFile.parse(new String(SafeFiles.read(file), StandardCharsets.UTF_8));
  }

  private void complain(String cause) {
    if (!cause.equals(problem)) {
      LOG.warn(
          "HTCondor's new jobs are not accounted for ({}). `gpukeeper doctor` names the fix.",
          cause);
    }
    problem = cause;
  }
}
