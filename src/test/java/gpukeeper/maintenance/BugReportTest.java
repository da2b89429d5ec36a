package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.host.ProcessTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The scripts append to a file in the current folder, as NVIDIA's does. */
class BugReportTest {
  private static final String LOG = " >> nvidia-bug-report.log.gz\n";
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  @TempDir Path dir;

  private Path state() {
    return dir.resolve("state");
  }

  private String collect(String body, Duration deadline) throws IOException {
    Path script = Files.writeString(dir.resolve("script"), "#!/bin/sh\n" + body);
    Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
    return new BugReport(script, state(), 10_000).collect(deadline);
  }

  @Test
  void theFullReportReplacesTheSafeOneAndTheOldestGo() throws IOException {
    Files.createDirectory(state());
    Path precious = Files.writeString(dir.resolve("precious"), "kept");
    Files.createSymbolicLink(
        state().resolve("nvidia-bug-report-20000101T000000000Z.log.gz"), precious);
    for (int year = 2995; year <= 2999; year++) {
      Files.createFile(state().resolve("nvidia-bug-report-" + year + "0101T000000000Z.log.gz"));
    }

    String said = collect("pwd > " + dir + "/work; echo \"mode=$*\"" + LOG, PATIENCE);

    List<Path> saved = BugReport.savedIn(state());
    assertThat(saved).hasSize(4);
    assertThat(saved.get(1).toString()).contains("2997");
    assertThat(said).isEqualTo("The bug report is " + saved.get(0) + ".");
    assertThat(saved.get(0)).hasContent("mode=");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(saved.get(0))))
        .isEqualTo("rw-------");
    assertThat(precious).hasContent("kept");
    assertThat(Path.of(Files.readString(dir.resolve("work")).strip())).doesNotExist();
  }

  @Test
  void aRunThatHangsIsKilledWithItsOrphansAndBothReportsStay() throws IOException {
    String said =
        collect(
            "echo \"mode=$*\"%s[ $# = 1 ] && exit\n(sleep 600 & echo $! > %s/orphan)\nsleep 600\n"
                .formatted(LOG, dir),
            Duration.ofSeconds(4));

    List<Path> saved = BugReport.savedIn(state());
    assertThat(saved).hasSize(2);
    assertThat(saved.get(0)).hasContent("mode=--safe-mode");
    assertThat(saved.get(1)).hasContent("mode=");
    assertThat(said).contains(saved.get(0) + " and " + saved.get(1), "killed at its deadline");
    long orphan = Long.parseLong(Files.readString(dir.resolve("orphan")).strip());
    eventually(() -> assertThat(new ProcessTable(Path.of("/")).read(orphan)).isEmpty());
  }

  @Test
  void anEndlessReportIsCut() throws IOException {
    assertThat(collect("yes" + LOG, PATIENCE)).endsWith("it was cut at 10000 bytes.");
    assertThat(BugReport.savedIn(state()))
        .isNotEmpty()
        .allSatisfy(it -> assertThat(it).hasSize(10_000));
  }

  @Test
  void aScriptThatWritesNothingIsQuoted() throws IOException {
    assertThat(collect("echo 'ERROR: Please run it as root.'; exit 1", PATIENCE))
        .isEqualTo(
            "No bug report was saved: nvidia-bug-report.sh exited 1 (ERROR: Please run it as"
                + " root.).");
  }
}
