package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the startd's watcher, and follows its slots file for the price of one stat a look. */
final class StartdLink {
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
        Watcher.find(table, startdUsers).stream()
            .filter(found -> found.reportsTo(runFolder))
            .findFirst()
            .ifPresent(this::follow);
      }
    }
    if (watcher != null) {
      readIfChanged(watcher);
    }
    return Optional.ofNullable(slots);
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
        SlotsFile read = from.read();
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

  private void complain(String cause) {
    if (!cause.equals(error)) {
      LOG.warn(
          "HTCondor's new jobs are not accounted for ({}). `gpukeeper doctor` names the fix.",
          cause);
    }
    error = cause;
  }
}
