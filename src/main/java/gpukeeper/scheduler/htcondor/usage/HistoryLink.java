package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the history of the startd that the daemon follows, and knows why it cannot be had. */
final class HistoryLink {
  /** In ticks. */
  private static final long RETRY_PERIOD = 200;

  private final StartdLink startd;
  private @Nullable StartdHistory history;
  private @Nullable String problem;
  private String source = "";
  private long retryDue;

  HistoryLink(StartdLink startd) {
    this.startd = startd;
  }

  /** The new entries of the file that HTCondor calls {@code name}. */
  List<HistoryEntry> read(String name, Instant since, long now) {
    if (name.isEmpty()) {
      problem = "STARTD_HISTORY is not set";
      return List.of();
    }
    if (problem != null && now < retryDue) {
      return List.of();
    }
    try {
      String wanted = startd.watcherKey() + " " + name;
      if (history == null || problem != null || !wanted.equals(source)) {
        Path file = startd.reach(name);
        history =
            history != null && history.file().equals(file) ? history : new StartdHistory(file);
        source = wanted;
      }
      List<HistoryEntry> entries = history.read(since);
      problem = null;
      return entries;
    } catch (IOException e) {
      problem = SafeFiles.explain(e);
      retryDue = now + RETRY_PERIOD;
      return List.of();
    }
  }

  @Nullable String problem() {
    return problem;
  }
}
