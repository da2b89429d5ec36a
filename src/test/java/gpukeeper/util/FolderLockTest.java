package gpukeeper.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FolderLockTest {
  @Test
  void aSecondTakerInTheSameProcessIsRefusedAndEndsNoLock(@TempDir Path dir) throws IOException {
    Path file = dir.resolve("lock");
    FolderLock first = FolderLock.take(file, Duration.ZERO).orElseThrow();
    assertThat(FolderLock.take(file, Duration.ZERO)).isEmpty();
    assertThat(Files.readString(Path.of("/proc/locks")))
        .contains(":" + Files.getAttribute(file, "unix:ino") + " ");
    first.close();
    FolderLock.take(file, Duration.ZERO).orElseThrow().close();
  }
}
