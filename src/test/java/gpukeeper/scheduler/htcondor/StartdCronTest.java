package gpukeeper.scheduler.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StartdCronTest {
  @TempDir Path dir;

  @ParameterizedTest
  @ValueSource(strings = {"\n", ""})
  void printsTheFileAndEndsTheAdOnALineOfItsOwn(String ending) throws IOException {
    String ad = "A = 1\nB = \"%s $HOME * \\n\"";
    Path file = Files.writeString(dir.resolve("a $b.ad"), ad + ending);
    assertThat(cron(file)).isEqualTo(new Cli(0, ad + "\n- gpukeeper\n", ""));
  }

  @Test
  void withoutASnapshotItClearsTheAdAndDoesNotWait() throws IOException {
    Path fifo = dir.resolve("fifo");
    assertThat(Cli.run(new ProcessBuilder("mkfifo", fifo.toString())).status()).isZero();
    for (Path path :
        List.of(dir.resolve("absent"), Files.createFile(dir.resolve("empty")), dir, fifo)) {
      assertThat(cron(path)).isEqualTo(new Cli(0, "GpuStatsHealthy = false\n- gpukeeper\n", ""));
    }
  }

  private static Cli cron(Path file) {
    return Cli.run(
        new ProcessBuilder("sh", "src/main/tree/libexec/gpukeeper-startd-cron", file.toString()));
  }
}
