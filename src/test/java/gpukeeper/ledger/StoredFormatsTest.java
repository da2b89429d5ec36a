package gpukeeper.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Baseline;
import gpukeeper.health.DrainRecords.Before;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.detect.Rules;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files that version 1 wrote. They must stay readable, so never write them anew. */
class StoredFormatsTest {
  private static final Path FOLDER = Path.of("src/test/resources/formats/state-1");
  private static final String BOOT = "cbc05753-9be6-39e3-b064-de6ead003a18";
  private static final String LOST = "GPU-aa00c4c0-f44c-3cb7-8ad6-8df40e8f8877";

  @Test
  void theLedgerOpensWithEveryFieldOfEveryKindOfRecord() throws IOException {
    Ledger ledger = new Ledger(FOLDER);
    List<LedgerRecord> entries = ledger.load();

    assertThat(ledger.damage()).isEmpty();
    assertThat(entries).extracting(LedgerRecord::type).contains(LedgerRecord.Type.values());
    assertThat(ledger.path()).hasBinaryContent(LedgerFormatTest.fileOf(entries));
    assertThat(ledger.state().cards()).hasSize(2);
    assertThat(ledger.state().of(LOST).lifetimeLosses()).isOne();
  }

  @Test
  void aLedgerWithBaselinesOpensAndItsDefectOutlastsTheBoot() throws IOException {
    Ledger ledger = new Ledger(FOLDER.resolveSibling("state-1-baselines"));
    List<LedgerRecord> entries = ledger.load();

    assertThat(ledger.damage()).isEmpty();
    assertThat(ledger.path()).hasBinaryContent(LedgerFormatTest.fileOf(entries));
    assertThat(entries)
        .extracting(LedgerRecord::baseline)
        .contains(new Baseline(Map.of("port:mlx5_0/1", 400), Map.of("port:mlx5_0/1", "mlx5_0/1")));
    assertThat(ledger.state().of(LedgerRecord.NODE).openFaults(Rules.DEFAULTS.countingIn("next")))
        .extracting(fault -> fault.entry().part())
        .containsExactly("mlx5_0/1");
  }

  @Test
  void aDrainInWordsOpensAsOneInFields() throws IOException {
    Ledger inWords = new Ledger(FOLDER.resolveSibling("state-1-drain-in-words"));
    Ledger inFields = new Ledger(FOLDER.resolveSibling("state-1-drain"));
    List<LedgerRecord> entries = inWords.load();

    assertThat(inWords.damage()).isEmpty();
    assertThat(entries).isEqualTo(inFields.load());
    assertThat(inFields.path()).hasBinaryContent(LedgerFormatTest.fileOf(entries));
    assertThat(entries.stream().flatMap(entry -> Before.of(entry).stream()))
        .containsExactly(
            new Before(new PciAddress(0, 0x4a, 0, 0), true),
            new Before(new PciAddress(0, 0x2a, 0, 0), false));
  }

  @Test
  void theCursorOpensAndHoldsOnlyInItsOwnBoot() {
    assertThat(KernelCursor.read(FOLDER, BOOT))
        .isEqualTo(KernelCursor.at(BOOT, 0, Map.of(LOST, Map.of("79", 1L))));
    assertThat(KernelCursor.read(FOLDER, "next")).isEqualTo(KernelCursor.at("next", -1, Map.of()));
  }

  @Test
  void theRecordingOpensWhole() throws IOException {
    Recordings recordings = new Recordings(FOLDER);
    Recording recording = recordings.read(loss());
    assertThat(recordings.fileOf(loss())).hasContent(Json.compact(recording));
    assertThat(recording.processes())
        .containsExactly(new Recording.Holder(4100, "train", 1L << 31));
  }

  @Test
  void aCursorThatIsCutAnywhereMeansTheStartOfTheLog(@TempDir Path folder) throws IOException {
    String whole = Files.readString(FOLDER.resolve("kernel-log.json")).strip();
    for (int length = 0; length < whole.length(); length++) {
      Files.writeString(folder.resolve("kernel-log.json"), whole.substring(0, length));
      assertThat(KernelCursor.read(folder, BOOT).sequence()).isEqualTo(-1);
    }
  }

  @Test
  void theNextRecordingClearsAwayOneThatADeathCutShort(@TempDir Path folder) throws IOException {
    Path shelf = Files.createDirectory(folder.resolve("recordings"));
    Files.writeString(shelf.resolve("1-" + LOST + ".degraded.json.new"), "{");
    Recordings recordings = new Recordings(folder);
    recordings.save(loss(), new Recordings(FOLDER).read(loss()));
    assertThat(shelf.toFile().listFiles()).containsExactly(recordings.fileOf(loss()).toFile());
  }

  @Test
  void mildFaultsPushOutOnlyEachOthersRecordings(@TempDir Path folder) throws IOException {
    Recording recording = new Recordings(FOLDER).read(loss());
    Recordings recordings = new Recordings(folder);
    recordings.save(loss(), recording);
    for (int second = 1; second <= 30; second++) {
      recordings.save(
          LedgerRecord.about(
              new LedgerRecord.Stamp(loss().time().plusSeconds(second), BOOT),
              LedgerRecord.Type.CLEARED,
              LOST,
              null,
              "x",
              "",
              null),
          recording);
    }
    assertThat(folder.resolve("recordings").toFile().list()).hasSize(26);
    assertThat(recordings.read(loss())).isEqualTo(recording);
  }

  private static LedgerRecord loss() throws IOException {
    return new Ledger(FOLDER)
        .load().stream().filter(LedgerRecord::isLoss).findFirst().orElseThrow();
  }
}
