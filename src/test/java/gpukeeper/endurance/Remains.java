package gpukeeper.endurance;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import gpukeeper.api.RunFolder;
import gpukeeper.testing.Daemon;
import gpukeeper.util.FolderLock;
import gpukeeper.util.SafeFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What a dead daemon may leave behind. */
final class Remains {
  /** Files pile up only under names with a pid, a time or a count in them. */
  private static final Pattern FIXED_NAME = Pattern.compile("[a-z.-]+|jobs\\.jsonl\\.1");

  private final Path dir;
  private final Daemon daemon;

  Remains(Path dir, Daemon daemon) {
    this.dir = dir;
    this.daemon = daemon;
  }

  void check() throws IOException {
    checkLocksAreFree();
    checkFilesAreWhole();
    assertThat(Stream.concat(filesIn(daemon.stateDir()), filesIn(daemon.runDir())))
        .as("the state and run folders")
        .allMatch(file -> FIXED_NAME.matcher(file.getName()).matches());
    assertThat(filesIn(recordings()).filter(Remains::isDraft))
        .as("drafts of recordings")
        .hasSizeLessThan(2);
    assertThat(filesIn(dir))
        .as("the working folder")
        .noneMatch(file -> file.getName().matches("core.*|hs_err.*"));
  }

  private void checkLocksAreFree() throws IOException {
    assertThat(new RunFolder(daemon.runDir()).daemonRuns()).as("daemon.alive is held").isFalse();
    for (File file : everyFile().filter(each -> each.getName().endsWith(".lock")).toList()) {
      Optional<FolderLock> lock = FolderLock.take(file.toPath(), Duration.ZERO);
      assertThat(lock).as("%s", file).isPresent();
      lock.orElseThrow().close();
    }
  }

  private void checkFilesAreWhole() {
    if (Files.exists(daemon.runDir().resolve("machine.ad"))) {
      assertThat(List.copyOf(daemon.machineAd().keySet()))
          .startsWith("GpuStatsFormatVersion")
          .endsWith("GpuStatsGpusOmitted");
    }
    assertThat(everyFile().filter(file -> file.getName().endsWith(".json")))
        .allMatch(
            file ->
                JsonParser.parseString(io(() -> Files.readString(file.toPath()))).isJsonObject(),
            "whole JSON");
  }

  /** Whether a file was being replaced by a daemon that started at that time. */
  boolean holdDraftSince(long epochMillis) {
    return everyFile().anyMatch(file -> isDraft(file) && file.lastModified() > epochMillis);
  }

  /** Those in which the daemon writes, as far as they exist. */
  List<Path> folders() {
    return Stream.of(daemon.stateDir(), recordings(), daemon.runDir())
        .filter(Files::exists)
        .toList();
  }

  private Path recordings() {
    return daemon.stateDir().resolve("recordings");
  }

  private Stream<File> everyFile() {
    return folders().stream().flatMap(Remains::filesIn);
  }

  private static boolean isDraft(File file) {
    return file.getName().endsWith(SafeFiles.DRAFT_ENDING);
  }

  static Stream<File> filesIn(Path folder) {
    return Stream.ofNullable(folder.toFile().listFiles()).flatMap(Stream::of);
  }
}
