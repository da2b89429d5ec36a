package gpukeeper.maintenance;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import gpukeeper.config.Setting;
import gpukeeper.config.Values;
import gpukeeper.host.Session;
import gpukeeper.installation.Installation;
import gpukeeper.util.Program;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The output of NVIDIA's {@code nvidia-bug-report.sh}, kept in the state folder. The script follows
 * links and that folder is the daemon's, so it works in one of our own. For the same reason the
 * reports have no folder within the state folder.
 */
public final class BugReport {
  public static final Setting<Duration> DEADLINE =
      new Setting<>(
          "enforce.bug-report-deadline",
          "TIME",
          "4m",
          Values.duration("1s", "1h"),
          "How long nvidia-bug-report.sh may hold up a reboot.");

  private static final String SCRIPT = "nvidia-bug-report.sh";
  private static final Pattern NAME =
      Pattern.compile("nvidia-bug-report-\\d{8}T\\d{9}Z(-safe-mode)?\\.log(\\.gz)?");
  private static final DateTimeFormatter STAMP =
      DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmssSSS'Z'", Locale.ROOT).withZone(ZoneOffset.UTC);
  private static final int KEPT = 4;
  private static final long LARGEST = 128 << 20;

  /** {@code trouble} is null if the script ended well. */
  private record Run(@Nullable Path file, @Nullable String trouble, boolean timedOut) {}

  private final Path script;
  private final Path folder;
  private final long largest;

  BugReport(Path script, Path folder, long largest) {
    this.script = script;
    this.folder = folder;
    this.largest = largest;
  }

  /** Ends by a deadline, and throws nothing. Returns where the report is, or why there is none. */
  public static String collect(Installation installation) {
    Path folder = installation.recordsFolder(installation.inDemo());
    return Program.onPath(SCRIPT)
        .map(it -> new BugReport(it, folder, LARGEST).collect(installation.settings.get(DEADLINE)))
        .orElse("No bug report was saved: " + SCRIPT + " is not on PATH.");
  }

  /** Oldest first. */
  public static List<Path> savedIn(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .filter(file -> NAME.matcher(String.valueOf(file.getFileName())).matches())
          .filter(file -> Files.isRegularFile(file, NOFOLLOW_LINKS))
          .sorted()
          .toList();
    }
  }

  /** Safe mode comes first: under a hung driver the full run stops before the kernel's log. */
  String collect(Duration deadline) {
    long start = System.nanoTime();
    List<Run> runs = new ArrayList<>(List.of(run(true, deadline.dividedBy(2))));
    if (!runs.get(0).timedOut()) {
      runs.add(run(false, deadline.minusNanos(System.nanoTime() - start)));
    }
    Run last = runs.get(runs.size() - 1);
    List<Path> saved =
        (last.trouble() == null ? Stream.of(last) : runs.stream())
            .flatMap(run -> Stream.ofNullable(run.file()))
            .toList();
    if (saved.isEmpty()) {
      return "No bug report was saved: " + last.trouble() + ".";
    }
    prune(saved, runs.get(0).file());
    return "The bug report is "
        + String.join(" and ", saved.stream().map(Path::toString).toList())
        + (last.trouble() == null ? "." : ". It is not complete: " + last.trouble() + ".");
  }

  private Run run(boolean safeMode, Duration deadline) {
    boolean timedOut = false;
    Path work = null;
    try {
      work = Files.createTempDirectory("gpukeeper-bug-report-");
      long limit = Math.min(largest, roomIn(work));
      List<String> words =
          new ArrayList<>(List.of("prlimit", "--core=0", "--fsize=" + limit, script.toString()));
      if (safeMode) {
        words.add("--safe-mode");
      }
      Program.Result result =
          Session.run(
              new ProcessBuilder(words)
                  .directory(work.toFile())
                  .redirectInput(new File("/dev/null")),
              deadline);
      timedOut = result.timedOut();
      Optional<Path> log =
          Stream.of("nvidia-bug-report.log.gz", "nvidia-bug-report.log")
              .map(work::resolve)
              .filter(file -> file.toFile().length() > 0)
              .findFirst();
      String trouble = null;
      if (timedOut) {
        trouble = SCRIPT + " was killed at its deadline";
      } else if (log.isPresent() && Files.size(log.get()) >= limit) {
        trouble = "it was cut at " + limit + " bytes";
      } else if (result.exitCode() != 0 || log.isEmpty()) {
        String said = Text.oneLine((result.errors() + " " + result.output()).strip(), 100);
        trouble =
            SCRIPT + " exited " + result.exitCode() + (said.isEmpty() ? "" : " (" + said + ")");
      }
      return new Run(log.isPresent() ? keep(log.get(), safeMode) : null, trouble, timedOut);
    } catch (IOException e) {
      return new Run(null, SafeFiles.explain(e), timedOut);
    } finally {
      remove(work);
    }
  }

  /** Half of what is free, so that the ledger always has room. */
  private static long roomIn(Path folder) {
    return folder.toFile().getUsableSpace() / 2;
  }

  /** It holds people's names, so unlike other files it is not given to the folder's owner. */
  private Path keep(Path log, boolean safeMode) throws IOException {
    SafeFiles.makeFolder(folder);
    if (Files.size(log) > roomIn(folder)) {
      throw new IOException("the disk of " + folder + " is too full");
    }
    String ending =
        (safeMode ? "-safe-mode.log" : ".log") + (log.toString().endsWith(".gz") ? ".gz" : "");
    Path file = folder.resolve("nvidia-bug-report-" + STAMP.format(Instant.now()) + ending);
    var owners =
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(SafeFiles.PRIVATE));
    try (InputStream in = SafeFiles.open(log);
        FileChannel out = FileChannel.open(file, Set.of(CREATE_NEW, WRITE), owners)) {
      in.transferTo(Channels.newOutputStream(out));
      out.force(true);
    }
    SafeFiles.syncFolder(folder);
    return file;
  }

  /** The new ones stay, also when the clock has been set back. */
  private void prune(List<Path> saved, @Nullable Path ofSafeMode) {
    try {
      if (ofSafeMode != null && !saved.contains(ofSafeMode)) {
        Files.deleteIfExists(ofSafeMode);
      }
      List<Path> others = new ArrayList<>(savedIn(folder));
      others.removeAll(saved);
      while (others.size() + saved.size() > KEPT) {
        Files.deleteIfExists(others.remove(0));
      }
    } catch (IOException leftForTheNextTime) {
      // The report itself is safe.
    }
  }

  private static void remove(@Nullable Path work) {
    if (work == null) {
      return;
    }
    try (Stream<Path> files = Files.walk(work)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.deleteIfExists(file);
      }
    } catch (IOException | UncheckedIOException leftToTheSystem) {
      // Only we can read it.
    }
  }
}
