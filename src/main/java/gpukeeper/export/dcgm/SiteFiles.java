package gpukeeper.export.dcgm;

import gpukeeper.config.ConfigException;
import gpukeeper.config.TextFile;
import gpukeeper.gpu.Extra;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the counters file, and the folder in which a prolog writes each GPU's job ids. They may
 * be on a mount that hangs, so one worker at a time reads them and a scrape waits only briefly.
 */
final class SiteFiles {
  private static final Logger LOG = LoggerFactory.getLogger(SiteFiles.class);
  private static final Duration PATIENCE = Duration.ofMillis(500);
  private static final int LARGEST_MAPPING = 4096;
  private static final int MOST_JOBS = 32;

  private final @Nullable Path countersFile;
  private final @Nullable Path jobMapping;
  private final Consumer<Set<Extra>> want;
  private volatile Counters counters = Counters.STANDARD;
  private @Nullable String countersText;
  private @Nullable String trouble;
  private @Nullable FutureTask<Map<String, List<String>>> reading;
  private long deadline;
  private boolean late;

  SiteFiles(@Nullable Path countersFile, @Nullable Path jobMapping, Consumer<Set<Extra>> want) {
    this.countersFile = countersFile;
    this.jobMapping = jobMapping;
    this.want = want;
    readCounters();
  }

  /** The last good list. */
  Counters counters() {
    return counters;
  }

  /**
   * Reads both again, and gives the jobs under each of these file names. It gives none while the
   * files are late, since those of the last reading may have ended.
   */
  synchronized Map<String, List<String>> refresh(List<String> names) {
    if (countersFile == null && jobMapping == null) {
      return Map.of();
    }
    if (reading == null || reading.isDone()) {
      reading = new FutureTask<>(() -> read(names));
      deadline = System.nanoTime() + PATIENCE.toNanos();
      Threads.start("dcgm-files", reading);
    }
    try {
      Map<String, List<String>> jobs =
          reading.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      late = false;
      return jobs;
    } catch (TimeoutException e) {
      if (!late) {
        LOG.warn(
            "dcgm-counters or dcgm-job-mapping-dir does not answer. Until it does, no series has"
                + " hpc_job.");
      }
      late = true;
      return Map.of();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return Map.of();
    } catch (ExecutionException e) {
      throw new IllegalStateException(e);
    }
  }

  private Map<String, List<String>> read(List<String> names) {
    try {
      readCounters();
      trouble = null;
    } catch (ConfigException e) {
      if (!String.valueOf(e.getMessage()).equals(trouble)) {
        LOG.warn("{} The last good list of counters stays in force.", e.getMessage());
      }
      trouble = e.getMessage();
    }
    Map<String, List<String>> jobs = new HashMap<>();
    if (jobMapping != null) {
      for (String name : names) {
        jobs.put(name, jobsIn(jobMapping.resolve(name)));
      }
    }
    return jobs;
  }

  private void readCounters() {
    if (countersFile == null) {
      return;
    }
    String text = TextFile.read(countersFile);
    if (!text.equals(countersText)) {
      counters = Counters.parse(countersFile, text);
      countersText = text;
      want.accept(counters.extras());
      if (!counters.lacking().isEmpty()) {
        LOG.warn(
            "These in {} are left out, since gpukeeper has no such figure: {}",
            countersFile,
            String.join(", ", counters.lacking()));
      }
    }
  }

  private static List<String> jobsIn(Path file) {
    try (InputStream in = SafeFiles.open(file)) {
      return new String(in.readNBytes(LARGEST_MAPPING), StandardCharsets.UTF_8)
          .lines()
          .map(line -> Text.oneLine(line, 100))
          .filter(id -> !id.isEmpty())
          .distinct()
          .limit(MOST_JOBS)
          .toList();
    } catch (IOException noJob) {
      return List.of();
    }
  }
}
