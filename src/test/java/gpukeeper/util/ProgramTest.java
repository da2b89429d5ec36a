package gpukeeper.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import gpukeeper.host.ProcessTable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class ProgramTest {
  private static final Duration LONG = Duration.ofMinutes(5);

  private static List<String> script(String text) {
    return List.of("sh", "-c", text);
  }

  @Test
  void bothStreamsAndTheExitCodeComeBackAndInputIsEmpty() throws IOException {
    assertThat(
            Program.run(
                script("cat; echo $WORD; echo bad >&2; exit 3"), LONG, Map.of("WORD", "hi")))
        .isEqualTo(new Program.Result(3, "hi\n", "bad\n", false));
  }

  @Test
  void argumentsStayText() throws IOException {
    assertThat(Program.run(List.of("echo", "$HOME; *"), LONG).output()).isEqualTo("$HOME; *\n");
  }

  @Test
  void bytesCanBeHadUnchanged() throws IOException {
    assertThat(Program.runRaw(List.of("printf", "\\377\\000a"), LONG, Map.of()).outputBytes())
        .containsExactly(0xff, 0, 'a');
  }

  @Test
  void aProgramThatCannotStartThrows() {
    assertThatThrownBy(() -> Program.run(List.of("/no/such/program"), LONG))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("/no/such/program");
    assertThatThrownBy(() -> Program.run(List.of(), LONG)).isInstanceOf(IOException.class);
  }

  @Test
  void outputIsWholeUpToTheLimitAndSaysWhenItIsCut() throws IOException {
    String zeros = "head -c " + Program.OUTPUT_LIMIT + " /dev/zero";
    Program.Result whole = Program.run(script(zeros), LONG);
    assertThat(whole.output().length()).isEqualTo(Program.OUTPUT_LIMIT);
    assertThat(whole.outputCut()).isFalse();

    Program.Result cut = Program.run(script(zeros + "; echo; " + zeros + " >&2"), LONG);
    assertThat(cut.exitCode()).isZero();
    assertThat(cut.output().length()).isEqualTo(Program.OUTPUT_LIMIT);
    assertThat(cut.outputCut()).isTrue();
    assertThat(cut.errors().substring(Program.ERRORS_LIMIT)).contains("64 KiB", "4 MiB");
  }

  @Test
  void theDeadlineKillsTheWholeTree() throws IOException {
    Program.Result result = Program.run(script("sleep 300 & echo $!; wait"), Duration.ofSeconds(2));
    assertThat(result.timedOut()).isTrue();
    assertThat(result.exitCode()).isEqualTo(-1);
    long child = Long.parseLong(result.output().strip());
    await().until(() -> new ProcessTable(Path.of("/")).read(child).isEmpty());
  }

  @Test
  void endlessOutputDoesNotOutlastTheDeadline() throws IOException {
    assertThat(Program.run(List.of("yes"), Duration.ofMillis(200)).timedOut()).isTrue();
  }

  @Test
  void aGrandchildThatHoldsThePipesIsNotWaitedFor() throws IOException {
    Program.Result result = Program.run(script("sleep 300 & echo $!"), LONG);
    ProcessHandle.of(Long.parseLong(result.output().strip())).orElseThrow().destroyForcibly();
    assertThat(result.timedOut()).isFalse();
    assertThat(Program.run(script("yes & sleep 0.2"), LONG).exitCode()).isZero();
  }

  @Test
  void anInterruptEndsTheWait() {
    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> Program.run(List.of("sleep", "300"), LONG))
        .isInstanceOf(InterruptedIOException.class);
    assertThat(Thread.interrupted()).isTrue();
  }

  @Test
  void onlyExecutableFilesAreFoundOnThePath(@TempDir Path folder) throws IOException {
    Path tool = Files.createFile(folder.resolve("tool"));
    assertThat(Program.onPath("tool", ":/missing:" + folder)).isEmpty();
    assertThat(tool.toFile().setExecutable(true)).isTrue();
    assertThat(Program.onPath("tool", ":/missing:" + folder)).contains(tool);
    assertThat(Program.onPath("", folder.toString())).isEmpty();
    assertThat(Program.onPath("sh")).isPresent();
  }
}
