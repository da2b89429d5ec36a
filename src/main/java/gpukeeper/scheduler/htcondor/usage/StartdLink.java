package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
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

/** Finds the startd's watcher, and follows its slots file for the price of one stat a look. */
final class StartdLink {
  /**
   * The running {@code gpukeeper-job-watch} of a startd.
   *
   * @param user who runs it, and so must own the slots file
   */
  private record Watcher(Entry process, long user, Path slotsFile) {}

  private static final String SCRIPT = "gpukeeper-job-watch";

  /** The kernel keeps only this much of a name. */
  private static final String TASK_NAME = SCRIPT.substring(0, 15);

  private static final Logger LOG = LoggerFactory.getLogger(StartdLink.class);

  /** In ticks. A reconfiguration replaces the watcher, but seldom moves its file. */
  private static final long SEARCH_PERIOD = 200;

  private final ProcessTable table;
  private final Path runFolder;
  private final Set<Long> startdUsers;
  private @Nullable Watcher watcher;
  private @Nullable SlotsFile slots;
  private long searchDue;
  private String version = "";
  private String error = "";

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
      }
    }
    if (watcher != null) {
      readIfChanged(watcher);
    }
    return Optional.ofNullable(slots);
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
            && UsageFiles.areIn(Path.of(words.get(2)), runFolder)
        ? Optional.of(
            new Watcher(process, table.user(process.pid()).orElse(-1), Path.of(words.get(3))))
        : Optional.empty();
  }

  private void follow(Watcher found) {
    if (watcher == null) {
      LOG.info("Accounting for HTCondor's jobs, as named in {}", found.slotsFile());
    }
    watcher = found;
  }

  private void readIfChanged(Watcher from) {
    try {
      BasicFileAttributes file = Files.readAttributes(from.slotsFile(), BasicFileAttributes.class);
      String now = file.fileKey() + " " + file.lastModifiedTime().toMillis();
      if (!now.equals(version)) {
        SlotsFile read = read(from.slotsFile(), from.user());
        version = now;
        if (read.error() == null) {
          slots = read;
          error = "";
        } else {
          complain(from.slotsFile() + ": " + read.error());
        }
      }
    } catch (NoSuchFileException notYet) {
      // The watcher writes it when the startd has answered.
    } catch (IOException e) {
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
    if (!cause.equals(error)) {
      LOG.warn(
          "HTCondor's new jobs are not accounted for ({}). `gpukeeper doctor` names the fix.",
          cause);
    }
    error = cause;
  }
}
