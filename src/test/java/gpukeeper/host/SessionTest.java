package gpukeeper.host;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.util.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SessionTest {
  private static Program.Result tied(String... words) throws IOException {
    return Session.runTied(List.of(words), Duration.ofMinutes(1), Map.of("CARD", "GPU-1"));
  }

  @Test
  void aTiedCommandGetsItsWordsAsTheyAreAndNoInput() throws IOException {
    Program.Result result = tied("sh", "-c", "cat; echo \"$0\" $CARD; exit 7", "$HOME *");
    assertThat(result).isEqualTo(new Program.Result(7, "$HOME * GPU-1\n", "", false));
    assertThat(tied("no-such-burn").exitCode()).isEqualTo(127);
  }

  @Test
  void whatATiedCommandLeavesBehindEndsWithIt() throws IOException {
    String pid = tied("sh", "-c", "timeout 100 sleep 100 & echo $!").output().strip();
    assertThat(pid).containsOnlyDigits();
    assertThat(new ProcessTable(Path.of("/")).search(it -> it.pid() == Long.parseLong(pid)))
        .isEmpty();
  }
}
