package gpukeeper.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StatePointerTest {
  private static final Path FIXTURE = Path.of("src/test/resources/formats/run-1");

  @TempDir Path dir;

  @Test
  void version1IsRead() {
    StatePointer pointer = StatePointer.read(FIXTURE).orElseThrow();
    assertThat(pointer.isTo(Path.of("/var/lib/gpukeeper"))).isTrue();
    assertThat(pointer.commands()).containsExactly(Instant.parse("2026-03-01T08:00:00.250Z"));
  }

  @Test
  void aFolderIsKnownUnderAnotherNameAndAnotherFolderIsNotFollowed() throws IOException {
    Path folder = Files.createDirectory(dir.resolve("my \"state\"\n"));
    StatePointer.to(folder, "nvml", List.of()).write(dir);
    StatePointer pointer = StatePointer.read(dir).orElseThrow();
    assertThat(pointer.trustedFolder(dir)).contains(folder.toRealPath());
    assertThat(pointer.isTo(dir)).isFalse();

    assertThat(pointer.isTo(Files.move(folder, dir.resolve("outside")))).isTrue();
    Files.createDirectory(folder);
    assertThat(pointer.trustedFolder(dir)).isEmpty();
  }

  @Test
  void aDamagedOneLeadsNowhere() throws IOException {
    Random random = new Random(1);
    for (int round = 0; round < 300; round++) {
      byte[] bytes = Files.readAllBytes(FIXTURE.resolve("state.json"));
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(128);
      Files.write(dir.resolve("state.json"), bytes);
      assertThat(StatePointer.read(dir).flatMap(it -> it.trustedFolder(dir))).isEmpty();
    }
  }
}
