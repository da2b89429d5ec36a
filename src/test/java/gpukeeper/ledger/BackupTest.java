package gpukeeper.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.health.LedgerRecord;
import gpukeeper.testing.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BackupTest {
  @TempDir Path dir;

  private int seconds;

  private Path folder() {
    return dir.resolve("state");
  }

  private Ledger opened(boolean daemon) throws IOException {
    Ledger ledger = new Ledger(folder(), new Backup(folder(), dir.resolve("run"), daemon));
    ledger.load();
    return ledger;
  }

  private LedgerRecord next(LedgerRecord.Type type, String card) {
    var now = new LedgerRecord.Stamp(Instant.ofEpochSecond(seconds++), "boot");
    return LedgerRecord.about(now, type, card, null, null, "", "ann");
  }

  private List<LedgerRecord> onDisk() throws IOException {
    return new Ledger(folder())
        .load().stream().filter(it -> it.type() != LedgerRecord.Type.ACTION).toList();
  }

  private static void round(Ledger daemon) throws IOException {
    daemon.refresh();
    daemon.save(LedgerFormatTest.NOW, Duration.ZERO);
  }

  @Test
  void whateverBefallsTheFileTheDaemonPutsEveryRecordBackInOrder() throws IOException {
    Random random = new Random(1);
    Ledger daemon = opened(true);
    List<LedgerRecord> written = new ArrayList<>();
    for (int step = 0; step < 60; step++) {
      written.add(next(LedgerRecord.Type.QUARANTINE, "GPU-" + step));
      daemon.commit(written.get(written.size() - 1));
      byte[] bytes = Files.readAllBytes(daemon.path());
      int mishap = random.nextInt(4);
      switch (mishap) {
        case 0 -> Folders.delete(folder());
        case 1 -> Files.delete(daemon.path());
        case 2 -> Files.write(daemon.path(), new byte[0]);
        default -> Files.write(daemon.path(), Arrays.copyOf(bytes, bytes.length / 2 + 25));
      }
      // A command refuses an emptied file.
      if (random.nextBoolean() && mishap != 2) {
        written.add(next(LedgerRecord.Type.RELEASE, "GPU-" + step));
        opened(false).commit(written.get(written.size() - 1));
      }
      round(daemon);
      assertThat(onDisk()).isEqualTo(written);
    }
  }

  @Test
  void damageCastsDoubtUntilItsCopyIsRemovedUnlessTheDaemonKnewTheRecords() throws IOException {
    Ledger daemon = opened(true);
    daemon.commit(next(LedgerRecord.Type.QUARANTINE, "GPU-1"));
    daemon.commit(next(LedgerRecord.Type.QUARANTINE, "GPU-2"));
    damageFirstQuarantine(daemon.path());
    round(daemon);
    assertThat(daemon.doubt()).isEmpty();
    assertThat(opened(true).doubt()).isEmpty();
    assertThat(opened(true).state().of("GPU-1").quarantine()).isPresent();
    assertThat(opened(true).damage().orElseThrow()).contains("ledger.jsonl.mended-1");

    damageFirstQuarantine(daemon.path());
    Ledger restarted = opened(true);
    assertThat(restarted.doubt()).isPresent();
    round(restarted);
    Path copy = folder().resolve("ledger.jsonl.damaged-1");
    assertThat(restarted.doubt().orElseThrow()).contains(copy.toString(), "remove");
    assertThat(opened(true).doubt()).isPresent();
    Files.delete(copy);
    assertThat(restarted.doubt()).isEmpty();
  }

  private static void damageFirstQuarantine(Path file) throws IOException {
    String damaged = Files.readString(file).replace("GPU-1", "GPU-?");
    Files.delete(file);
    Files.writeString(file, damaged);
  }

  @Test
  void aCommandsCompactionIsNoLoss() throws IOException {
    Ledger daemon = opened(true);
    daemon.commit(next(LedgerRecord.Type.QUARANTINE, "GPU-1"));
    List<LedgerRecord> later =
        List.of(
            next(LedgerRecord.Type.RELEASE, "GPU-1"), next(LedgerRecord.Type.QUARANTINE, "GPU-1"));
    Files.write(daemon.path(), LedgerFormatTest.fileOf(later));
    round(daemon);
    assertThat(daemon.load()).isEqualTo(later);
  }

  @Test
  void recordsThatCannotBeSavedOutliveTheProcessAndAreWrittenOnce() throws IOException {
    List<LedgerRecord> written =
        List.of(
            next(LedgerRecord.Type.QUARANTINE, "GPU-1"),
            next(LedgerRecord.Type.QUARANTINE, "GPU-2"),
            next(LedgerRecord.Type.RELEASE, "GPU-2"));
    Ledger daemon = opened(true);
    daemon.commit(written.get(0));
    Folders.delete(folder());
    Files.createFile(folder());
    assertThatThrownBy(() -> daemon.commit(written.get(1))).isInstanceOf(IOException.class);
    daemon.saveSpare();
    assertThat(opened(true).load()).isEqualTo(written.subList(0, 2));

    Files.delete(folder());
    opened(false).commit(written.get(2));
    round(daemon);
    assertThat(onDisk()).isEqualTo(written);
  }
}
