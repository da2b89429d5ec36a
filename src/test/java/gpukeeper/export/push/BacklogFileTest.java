package gpukeeper.export.push;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import gpukeeper.api.RunFolder;
import gpukeeper.testing.SimulatedClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BacklogFileTest {
  @TempDir Path dir;

  @Test
  void formatOneIsReadOnce() throws IOException {
    BacklogFile file = new BacklogFile(new RunFolder(dir));
    Files.copy(Path.of("src/test/resources/push/push-v1.backlog"), file.path);
    List<String> taken = new ArrayList<>();
    for (int daemon = 0; daemon < 2; daemon++) {
      file.take(it -> taken.add(it.madeAt + " " + it.samples + " " + new String(it.body, UTF_8)));
    }
    assertThat(taken).containsExactly("1000000000 3 first", "6000000000 7 second");
  }

  @Test
  void theWaitGoesOnCountingAfterARestart() throws IOException {
    BacklogFile file = new BacklogFile(new RunFolder(dir));
    SimulatedClock clock = new SimulatedClock();
    Backlog before = new Backlog(1000, clock);
    before.add(new byte[1], 1);
    clock.advance(Duration.ofSeconds(30));
    file.save(before.unsent());
    clock.advance(Duration.ofSeconds(9));
    Backlog after = new Backlog(1000, clock);
    file.take(after::add);
    assertThat(after.counts().backlogSeconds()).isEqualTo(39);
  }

  @Test
  void anyBacklogReadsBackAndACutOneUpToTheCut() throws IOException {
    BacklogFile file = new BacklogFile(new RunFolder(dir));
    Random random = new Random(1);
    for (int round = 0; round < 100; round++) {
      Backlog backlog = new Backlog(1_000_000, new SimulatedClock());
      List<String> saved = new ArrayList<>();
      for (int samples = random.nextInt(5); samples > 0; samples--) {
        byte[] body = new byte[random.nextInt(30)];
        random.nextBytes(body);
        backlog.add(body, samples);
        saved.add(samples + Arrays.toString(body));
      }
      file.save(backlog.unsent());
      byte[] whole = Files.readAllBytes(file.path);
      List<String> taken = new ArrayList<>();
      file.take(it -> taken.add(it.samples + Arrays.toString(it.body)));
      assertThat(taken).isEqualTo(saved);

      taken.clear();
      Files.write(file.path, Arrays.copyOf(whole, random.nextInt(whole.length)));
      assertThatIOException()
          .isThrownBy(() -> file.take(it -> taken.add(it.samples + Arrays.toString(it.body))))
          .withMessage("it is cut short");
      assertThat(taken).isEqualTo(saved.subList(0, taken.size()));
    }
  }
}
