package gpukeeper.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;

class ShellTest {
  @Property(seed = "1", tries = 60)
  void aShellReadsBackTheSameWords(
      @ForAll @Size(min = 1, max = 12)
          List<@StringLength(max = 6) @CharRange(from = '\t', to = '~') String> words)
      throws IOException {
    Program.Result printed =
        Program.run(
            List.of("sh", "-c", "printf '%s\\0' " + Shell.line(words)), Duration.ofMinutes(1));
    assertThat(printed.output()).isEqualTo(String.join("\0", words) + "\0");
  }

  @Test
  void onlyAWordThatNeedsQuotesGetsThem() {
    assertThat(Shell.line(List.of("sbatch", "--gres=gpu:1", "", "it's")))
        .isEqualTo("sbatch --gres=gpu:1 '' 'it'\\''s'");
  }
}
