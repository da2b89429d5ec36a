package gpukeeper.api;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Neither an earlier boot nor a clock that was set makes the run folder mislead. */
class RunFolderTest {
  private static Report report(Instant time, String boot, boolean ready) throws IOException {
    String json =
        """
        {"version": 1, "source": "nvml",
         "time": "%s", "boot": "%s", "ready": %s, "health": "healthy",
         "reasons": [], "notices": [], "findings": [], "driver": {"state": "up"}, "gpus": []}
        """;
    return Json.parse(json.formatted(time, boot, ready), Report.class);
  }

  @ParameterizedTest
  @ValueSource(ints = {-24, 24})
  void aReportsAgeGoesByTheBootsClock(int hours, @TempDir Path dir) throws IOException {
    RunFolder folder = new RunFolder(dir);
    Report report = report(Instant.now().plus(Duration.ofHours(hours)), "b", true);
    folder.publish(report);
    assertThat(folder.ageOf(report)).isLessThan(Duration.ofHours(1));

    Files.writeString(dir.resolve("daemon.alive"), "another-kernel 5.00\n");
    assertThat(folder.ageOf(report)).isGreaterThan(Duration.ofHours(23));
  }

  @Test
  void theFencesOfAnEarlierBootGoAndThoseOfThisOneStay(@TempDir Path dir) throws IOException {
    new RunFolder(dir).publish(report(Instant.now(), "first", true));
    RunFolder folder = new RunFolder(dir);
    folder.publish(report(Instant.now(), "first", false));
    assertThat(folder.fences()).exists();
    folder.publish(report(Instant.now(), "second", false));
    assertThat(folder.fences()).doesNotExist();
  }

  @Test
  void aDetachEndsWithItsBoot(@TempDir Path dir) throws IOException {
    RunFolder folder = new RunFolder(dir);
    DetachRequest first = folder.detachIn("first");
    first.make();
    assertThat(first).matches(DetachRequest::stands).doesNotMatch(DetachRequest::isForDrain);
    assertThat(folder.detachIn("second").stands()).isFalse();
    first.makeForDrain();
    assertThat(first).matches(DetachRequest::stands).matches(DetachRequest::isForDrain);
    assertThat(folder.detachIn("second").stands()).isFalse();

    Files.writeString(dir.resolve("detached"), "");
    assertThat(first.stands()).as("one that names no boot").isTrue();
  }

  @Property(tries = 200)
  void aBootTimeIsReadAsItWasWrittenAndNotFromAPart(
      @ForAll @LongRange(max = 99_999_999_999L) long hundredths) {
    BootTime time = new BootTime("1f0e-77", Duration.ofMillis(10 * hundredths));
    String line = time.line();
    assertThat(BootTime.parse(line)).contains(time);
    for (int end = 0; end < line.length(); end++) {
      assertThat(BootTime.parse(line.substring(0, end))).isEmpty();
    }
  }
}
