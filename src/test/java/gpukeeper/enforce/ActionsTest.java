package gpukeeper.enforce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ActionsTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  private final List<Actions.Step> steps = new ArrayList<>();
  private final Actions real = new Actions(false, steps::add);

  @Test
  void aDryRunTellsEachChangeAndMakesNone(@TempDir Path dir) throws IOException {
    Path file = Files.writeString(dir.resolve("it's"), "old");
    Actions dry = new Actions(true, steps::add);
    dry.change(List.of("rm", file.toString()), MINUTE, "");
    dry.write(file, "new", draft -> {});
    dry.remove(file);
    assertThat(file).hasContent("old");
    assertThat(steps)
        .containsExactly(
            new Actions.Step(Actions.Kind.RUN, "rm '" + dir + "/it'\\''s'", null),
            new Actions.Step(Actions.Kind.WRITE, file.toString(), "new"),
            new Actions.Step(Actions.Kind.REMOVE, file.toString(), null));
  }

  @Test
  void aDraftThatFailsItsCheckLeavesNoTrace(@TempDir Path dir) {
    Path file = dir.resolve("fence");
    real.write(file, "old", draft -> assertThat(draft).hasContent("old"));
    assertThatThrownBy(
            () ->
                real.write(
                    file,
                    "new",
                    draft -> {
                      throw new EnforceException("malformed");
                    }))
        .hasMessage("malformed");
    assertThat(file).hasContent("old");
    assertThat(dir.toFile().list()).containsExactly("fence");
  }

  @Test
  void aProgramThatFailsHangsOrIsMissingIsNamed() {
    assertThatThrownBy(() -> real.change(List.of("false"), MINUTE, "Mend it."))
        .hasMessage("`false` exited 1. Mend it.");
    assertThatThrownBy(() -> real.change(List.of("sleep", "60"), Duration.ofMillis(50), "Wait."))
        .hasMessage("`sleep 60` did not end in time. Wait.");
    assertThatThrownBy(() -> real.ask(List.of("no-such-program"), MINUTE))
        .hasMessageStartingWith("no-such-program is not on PATH");
  }

  @Test
  void aRefusalComesApartFromItsRemedy() {
    List<String> command = List.of("sh", "-c", "echo 'No. Never' >&2; exit 3");
    assertThatThrownBy(() -> real.change(command, MINUTE, "Ask. Nicely."))
        .isInstanceOfSatisfying(
            EnforceException.class,
            e -> {
              assertThat(e.problem).endsWith("` exited 3 (No. Never).");
              assertThat(e.refusal).isEqualTo("No. Never");
              assertThat(e.remedy).isEqualTo("Ask. Nicely.");
            });
  }
}
