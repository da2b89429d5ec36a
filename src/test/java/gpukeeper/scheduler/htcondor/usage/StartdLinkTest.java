package gpukeeper.scheduler.htcondor.usage;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StartdLinkTest {
  private static final String SLOTS =
      """
      gpukeeper-slots 1
      startd <127.0.0.1:9618>
      device DetectedGPUs = "CUDA0, CUDA1"
      job 50-1000 slot1_1 7.0 1700000000 alice CUDA0, CUDA1
      job 60-1000 slot1_2 8.0 1700000000 bob -
      hook /site/my hook
      """;
  private static final SlotsFile PARSED =
      new SlotsFile(
          List.of(new Claim(50, 1000, "slot1_1", "7.0", "alice", List.of("CUDA0", "CUDA1"))),
          "DetectedGPUs = \"CUDA0, CUDA1\"\n",
          Set.of("/site/my hook"),
          null);

  private static StartdLink link(Path root, String parent, long parentUser, int stranger, Path run)
      throws IOException {
    Path file = Files.writeString(root.resolve("slots"), SLOTS);
    int owner = (Integer) Files.getAttribute(file, "unix:uid");
    FakeProc proc = new FakeProc(root);
    proc.start(40, 1, 40, parentUser, parent, parent);
    proc.start(
        41,
        40,
        40,
        owner + stranger,
        "gpukeeper-job-w",
        "/bin/bash",
        "/x/gpukeeper-job-watch",
        run.toString(),
        file.toString());
    return new StartdLink(proc.table, root, Set.of(0L));
  }

  @Test
  void followsTheFileAndOutlastsAFailedQuestion(@TempDir Path root) throws IOException {
    StartdLink link = link(root, "condor_startd", 0, 0, root);
    assertThat(link.look(0)).contains(PARSED);
    SafeFiles.replace(root.resolve("slots"), "gpukeeper-slots 1\nerror No answer\n");
    assertThat(link.look(1)).contains(PARSED);
    Files.delete(root.resolve("slots"));
    assertThat(link.look(2)).contains(PARSED);
    SafeFiles.replace(root.resolve("slots"), "gpukeeper-slots 1\n");
    assertThat(link.look(3)).contains(SlotsFile.EMPTY);
  }

  @ParameterizedTest
  @CsvSource({
    "a job that poses as the watcher, condor_starter, 0, 0, .",
    "a job that poses as the startd too, condor_startd, 1000, 0, .",
    "a file of another user's, condor_startd, 0, 1, .",
    "the watcher of another daemon, condor_startd, 0, 0, proc"
  })
  void believesNoOther(
      String who, String parent, long parentUser, int stranger, String run, @TempDir Path root)
      throws IOException {
    assertThat(link(root, parent, parentUser, stranger, root.resolve(run)).look(0))
        .as(who)
        .isEmpty();
  }

  @Property(seed = "1")
  void aDamagedLineCostsNoOther(@ForAll String damage) {
    assertThat(SlotsFile.parse(SLOTS + "job " + damage).claims()).isEqualTo(PARSED.claims());
    assertThat(SlotsFile.parse(damage).error()).contains("damaged");
  }
}
