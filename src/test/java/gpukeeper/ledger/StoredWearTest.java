package gpukeeper.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.LedgerRecord;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredWearTest {
  private final Ledger ledger = new Ledger(Path.of("src/test/resources/formats/state-1-wear"));

  @Test
  void itOpensWholeAndIsSalvagedFromADamagedLine() throws IOException {
    List<LedgerRecord> entries = ledger.load();
    assertThat(ledger.path()).hasBinaryContent(LedgerFormatTest.fileOf(entries));
    byte[] damaged =
        Files.readString(ledger.path()).replace("\n{", "\n?{").getBytes(StandardCharsets.UTF_8);
    assertThat(LedgerFormat.read(new ByteArrayInputStream(damaged)).entries())
        .hasSize(1)
        .isEqualTo(entries);
  }

  @Test
  void aForgottenCardKeepsItsLastFactsThroughACompaction() throws IOException {
    LedgerRecord seen = ledger.load().get(0);
    var later = new LedgerRecord.Stamp(seen.time().plusSeconds(1), seen.boot());
    LedgerRecord forget =
        LedgerRecord.about(later, LedgerRecord.Type.FORGET, seen.card(), null, null, "", null);
    assertThat(Compaction.keep(List.of(seen, seen, forget), 0)).containsExactly(seen, forget);
  }
}
