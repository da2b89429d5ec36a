package gpukeeper.scheduler.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HooksTest {
  @ParameterizedTest
  @CsvSource({"10-ours, true", "90-ours, false"})
  void aFolderOfEpilogsRunsBackwards(String link, boolean last, @TempDir Path dir)
      throws IOException {
    Path ours = Files.createFile(dir.resolve("gpukeeper-slurm-epilog"));
    Path folder = Files.createDirectory(dir.resolve("epilog.d"));
    Files.createFile(folder.resolve("50-site"));
    Files.createSymbolicLink(folder.resolve(link), ours);
    String conf = "Prolog=/opt/gpukeeper-slurm-prolog\nEpilog=" + folder + "/*\n";

    Hooks hooks = Hooks.read(Files.writeString(dir.resolve("slurm.conf"), conf));
    assertThat(hooks.guard()).isTrue();
    assertThat(hooks.showFailedEpilogs()).isEqualTo(last);
  }
}
