package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A site upgrades the package, and keeps the text that an earlier {@code setup} printed. */
@Execution(ExecutionMode.CONCURRENT)
@Tag("long")
class EarlierTextIT {
  @ParameterizedTest
  @CsvSource({
    "TRIXIE, without-faults",
    "FORKY, without-faults",
    "TRIXIE, with-faults",
    "FORKY, with-faults"
  })
  void jobsKeepTheirPlainFiguresAndGetTheRestFromANewText(
      DebianRoot root, String text, @TempDir Path shared) throws IOException {
    try (AccountedPool site = new AccountedPool(root, shared, 1, "")) {
      site.pool.configure(
          "50-gpukeeper.conf",
          Files.readString(Path.of("src/test/resources/htcondor/setup-" + text + ".conf")));
      site.startDaemon("bob");
      assertThat(exactJob(site).ad()).doesNotContainKey("GPUsAttemptUsage");

      String watcher = site.pool.run("pgrep", "-of", "gpukeeper-job-watc[h]").text();
      site.setUp();
      site.await(
          "a new watcher", () -> site.pool.run("test", "-e", "/proc/" + watcher).status() != 0);
      History history = exactJob(site);
      assertThat(history.ad())
          .containsEntry("GPUsAttemptUsage", history.ad().get("JobCurrentStartDate"));
    }
  }

  private static History exactJob(AccountedPool site) {
    History history = site.history(site.submit(site.load(6, 75, 240, 1000), 1, true));
    history.isExactly(0.75, IDLE_WATTS + 240, 1000);
    assertThat(history.ad()).containsEntry("GPUsCoverageUsage", "1.0");
    return history;
  }
}
