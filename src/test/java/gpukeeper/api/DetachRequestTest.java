package gpukeeper.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DetachRequestTest {
  @Test
  void onlyAResetsLapses(@TempDir Path dir) throws IOException {
    DetachRequest request = new RunFolder(dir).detachIn("boot");
    request.makeForReset(Duration.ofMinutes(5));
    assertThat(request.stands()).isTrue();
    assertThat(request.isForReset()).isTrue();
    assertThat(request.isForDrain()).isFalse();
    assertThat(new RunFolder(dir).detachIn("next-boot").stands()).isFalse();

    request.makeForReset(Duration.ZERO);
    assertThat(request.stands()).isFalse();

    request.make();
    assertThat(request.stands()).isTrue();
    assertThat(request.isForReset()).isFalse();
  }

  @Property(seed = "14", tries = 50)
  void anEndThatCannotBeReadEndsNothing(@ForAll String end) throws IOException {
    Path file = Files.createTempFile("detached", "");
    try {
      Files.writeString(file, "reset\nboot\n-" + end);
      assertThat(new DetachRequest(file, "boot").stands()).isTrue();
    } finally {
      Files.delete(file);
    }
  }
}
