package gpukeeper.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.gpu.Reading;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.Scenario;
import gpukeeper.health.Scenario.Gpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LedgerTest {
  private static final LedgerRecord FIRST = LedgerFormatTest.note("first");
  private static final LedgerRecord SECOND = LedgerFormatTest.note("second");
  private static final LedgerRecord THIRD = LedgerFormatTest.note("third");

  @TempDir Path folder;

  private Path file() {
    return folder.resolve("ledger.jsonl");
  }

  private Ledger opened() throws IOException {
    Ledger ledger = new Ledger(folder);
    ledger.load();
    return ledger;
  }

  @Test
  void twoWritersOnlyAppend() throws IOException {
    Ledger daemon = opened();
    daemon.commit(FIRST);
    opened().commit(SECOND);
    daemon.commit(THIRD);
    assertThat(file()).hasBinaryContent(LedgerFormatTest.fileOf(List.of(FIRST, SECOND, THIRD)));
  }

  @Test
  void aTornLastWriteIsNoDamage() throws IOException {
    byte[] whole = LedgerFormatTest.fileOf(List.of(FIRST, SECOND));
    Files.write(file(), Arrays.copyOf(whole, whole.length - 30));
    opened().commit(THIRD);
    assertThat(opened().load()).containsExactly(FIRST, THIRD);
    assertThat(opened().damage()).isEmpty();
  }

  @Test
  void noCutThroughTheLastLineCastsDoubt() throws IOException {
    byte[] whole = LedgerFormatTest.fileOf(List.of(FIRST, SECOND));
    for (int end = LedgerFormatTest.fileOf(List.of(FIRST)).length; end < whole.length; end++) {
      Files.write(file(), Arrays.copyOf(whole, end));
      assertThat(opened().doubt()).isEmpty();
    }
    opened().commit(THIRD);
    assertThat(opened().load()).contains(FIRST, SECOND, THIRD);
    assertThat(opened().doubt()).isEmpty();
  }

  @Test
  void anEmptiedFileIsUnreadableButAFirstWriteThatWasCutIsNot() throws IOException {
    Files.createFile(folder.resolve("ledger.jsonl.new"));
    assertThat(opened().load()).isEmpty();
    opened().commit(FIRST);
    Files.write(file(), new byte[0]);
    assertThatThrownBy(() -> new Ledger(folder).commit(SECOND)).hasMessageContaining("emptied");
    assertThat(file()).isEmptyFile();
  }

  @Test
  void aFolderBehindALinkToNowhereIsUnreadableUntilItsDiskIsThere() throws IOException {
    Path link = Files.createSymbolicLink(folder.resolve("link"), folder.resolve("disk"));
    List<Ledger> ledgers = List.of(new Ledger(link), new Ledger(link.resolve("below")));
    for (Ledger ledger : ledgers) {
      assertThatThrownBy(ledger::refresh).hasMessageContainingAll(link.toString(), "Mount");
    }
    Files.createDirectory(folder.resolve("disk"));
    for (Ledger ledger : ledgers) {
      assertThat(ledger.load()).isEmpty();
    }
  }

  @Test
  void everyDamagedFileIsKeptByteForByteAndItsReadableRecordsCount() throws IOException {
    Random random = new Random(1);
    for (int round = 1; round <= 40; round++) {
      byte[] damaged = LedgerFormatTest.fileOf(List.of(FIRST, SECOND, THIRD));
      int reach = LedgerFormatTest.fileOf(List.of(FIRST, SECOND)).length;
      damaged[random.nextInt(reach)] = (byte) (0x80 + random.nextInt(0x80));
      Files.deleteIfExists(file());
      Files.write(file(), damaged);

      Ledger ledger = new Ledger(folder);
      List<LedgerRecord> readable = ledger.load();
      assertThat(readable).hasSizeGreaterThanOrEqualTo(2).contains(THIRD);
      assertThat(ledger.damage().orElseThrow()).contains("is damaged");
      ledger.commit(FIRST);

      assertThat(folder.resolve("ledger.jsonl.damaged-" + round)).hasBinaryContent(damaged);
      assertThat(opened().load()).containsSubsequence(readable).contains(FIRST);
      assertThat(opened().damage().orElseThrow()).contains("set aside");
    }
  }

  @Test
  void aNewerFormatIsNeverOverwritten() throws IOException {
    String newer = "{\"format\":\"gpukeeper-ledger\",\"version\":2}\nsomething new\n";
    Files.writeString(file(), newer);
    Ledger ledger = new Ledger(folder);
    assertThatThrownBy(() -> ledger.commit(FIRST)).hasMessageContaining("format version 2");
    assertThat(file()).hasContent(newer);
    assertThat(ledger.state().of(FIRST.card()).quarantine()).isPresent();
  }

  @Test
  void aFileWithoutOneReadableRecordIsNeverOverwritten() throws IOException {
    Files.writeString(file(), "junk\n");
    assertThatThrownBy(() -> new Ledger(folder).commit(FIRST))
        .hasMessageContainingAll("not one record", "Restore it");
    assertThat(file()).hasContent("junk\n");
  }

  @Test
  void whatWasJudgedWithoutTheFileCostsItNoPeerNoBaselineAndNoLoss() throws IOException {
    Scenario before = new Scenario(3).link(0, 1).seconds(1);
    before.gpu(0).fallsOff();
    before.seconds(2);
    Scenario blind = new Scenario(3).link(0, 1).linksDown(1).reboot();
    blind.gpu(0).fallsOff();
    blind.seconds(2);

    Files.writeString(file(), "junk\n");
    Ledger ledger = new Ledger(folder);
    assertThatThrownBy(ledger::refresh).isInstanceOf(IOException.class);
    ledger.add(blind.ledger);
    Files.write(file(), LedgerFormatTest.fileOf(before.ledger));
    ledger.save(LedgerFormatTest.NOW, Duration.ZERO);

    LedgerState stored = Scenario.remember(before.ledger);
    LedgerState mended = opened().state();
    Gpu peer = before.gpu(1);
    assertThat(mended.cards()).isEqualTo(stored.cards());
    assertThat(mended.of(peer.id).baseline(peer.address))
        .isEqualTo(stored.of(peer.id).baseline(peer.address));
    assertThat(mended.of(before.gpu(0).id).lifetimeLosses()).isEqualTo(2);
  }

  @Test
  void whatCannotBeWrittenNowIsWrittenLater() throws IOException {
    Files.createDirectory(file());
    Ledger ledger = new Ledger(folder);
    assertThatThrownBy(() -> ledger.commit(FIRST)).hasMessageContaining("not a regular file");
    Files.delete(file());
    ledger.commit(SECOND);
    assertThat(opened().load()).containsExactly(FIRST, SECOND);
  }

  @Test
  void theFileStaysBoundedAndKeepsAnOldFence() throws IOException {
    Ledger ledger = opened();
    ledger.commit(FIRST);
    LedgerRecord action =
        LedgerRecord.about(
            LedgerFormatTest.NOW,
            LedgerRecord.Type.ACTION,
            LedgerRecord.NODE,
            null,
            "x",
            "x".repeat(500),
            null);
    for (int batch = 0; batch < 40; batch++) {
      ledger.add(Collections.nCopies(100, action));
      ledger.save(LedgerFormatTest.NOW, Duration.ZERO);
      assertThat(Files.size(file())).isLessThan(3 << 19);
    }
    assertThat(opened().load()).startsWith(FIRST);
  }

  @Property(seed = "1", tries = 40)
  void compactionChangesNoVerdictAndNoLossCount(@ForAll long seed) {
    Random random = new Random(seed);
    Scenario node = new Scenario(3).link(0, 1).seconds(1);
    for (int step = 0; step < 150; step++) {
      int place = random.nextInt(3);
      Gpu gpu = node.gpu(place);
      switch (random.nextInt(14)) {
        case 0, 1 -> node.reboot();
        case 2 -> gpu.fallsOff();
        case 3 -> node.operator(LedgerRecord.Type.QUARANTINE, gpu.id);
        case 4, 5 -> node.operator(LedgerRecord.Type.RELEASE, gpu.id);
        case 6 ->
            node.operator(
                random.nextInt(4) == 0 ? LedgerRecord.Type.FORGET : LedgerRecord.Type.RELEASE,
                gpu.id);
        case 7 -> gpu.reads(Reading.RECOVERY_ACTION, random.nextInt(4));
        case 8 -> gpu.reads(Reading.REMAP_PENDING, random.nextInt(2));
        default -> node.logsXid(place, List.of(79, 48, 64, 92).get(random.nextInt(4)), "x");
      }
      node.after(Duration.ofHours(random.nextInt(30)));
    }
    List<LedgerRecord> kept = Compaction.keep(node.ledger, random.nextInt(10));
    LedgerState before = Scenario.remember(node.ledger);
    LedgerState after = Scenario.remember(kept);

    assertThat(node.verdicts(after)).isEqualTo(node.verdicts(before));
    for (String card : before.cards().keySet()) {
      assertThat(after.of(card).lifetimeLosses()).isEqualTo(before.of(card).lifetimeLosses());
      assertThat(after.of(card).lossesSince(Instant.EPOCH))
          .isEqualTo(before.of(card).lossesSince(Instant.EPOCH));
    }
    assertThat(kept).hasSizeLessThan(node.ledger.size());
  }
}
