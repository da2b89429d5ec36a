package gpukeeper.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.Card;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordingsTest {
  private static Path save(Recordings recordings, Instant time) throws IOException {
    var severity = new LedgerRecord.Severity(Health.FAILED, 0, 0, null);
    LedgerRecord fault =
        LedgerRecord.fault(
            new LedgerRecord.Stamp(time, "boot"), Card.NODE, "lost", "", "", null, severity);
    recordings.save(fault, Recording.of(fault, List.of(), List.of()));
    return recordings.fileOf(fault);
  }

  @Test
  void theLastSavedAreKeptAfterTheClockIsSetBack(@TempDir Path folder) throws IOException {
    Recordings recordings = new Recordings(folder);
    Instant now = Instant.now();
    List<Path> saved = new ArrayList<>();
    for (int i = 0; i < 25; i++) {
      Instant ahead = now.plus(Duration.ofDays(365)).plusSeconds(60L * i);
      saved.add(Files.setLastModifiedTime(save(recordings, ahead), FileTime.from(ahead)));
    }
    for (int i = 0; i < 5; i++) {
      saved.add(save(recordings, now.minusSeconds(i)));
    }
    assertThat(saved.subList(0, 5)).noneMatch(Files::exists);
    assertThat(saved.subList(5, 30)).allMatch(Files::exists);
  }
}
