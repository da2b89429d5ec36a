package gpukeeper.ledger;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.CardFacts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.ledger.LedgerFormat.Contents;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The ledger as it is, and with every checksum made right, which no fuzzer would find. */
public final class LedgerFuzz {

  private LedgerFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    check(input);
    String resealed =
        new String(input, UTF_8)
            .lines()
            .map(LedgerFuzz::resealed)
            .collect(Collectors.joining("\n", "", "\n"));
    check(resealed.getBytes(UTF_8));
  }

  private static String resealed(String line) {
    int seal = line.lastIndexOf(",\"crc\":");
    return seal < 0 ? line : LedgerFormat.sealed(line.substring(0, seal));
  }

  private static void check(byte[] file) throws IOException {
    Contents contents = read(file);
    int whole = (int) contents.wholeBytes();
    assertThat(whole == 0 || file[whole - 1] == '\n').isTrue();
    List<LedgerRecord> entries = contents.entries();
    entries.forEach(entry -> assertOneLine(entry.text(), LedgerRecord.LONGEST_TEXT));

    byte[] rewritten = LedgerFormatTest.fileOf(entries);
    Contents again = read(rewritten);
    assertThat(again.damagedLines()).isZero();
    assertThat(LedgerFormatTest.fileOf(again.entries())).isEqualTo(rewritten);
    assertThat(cards(Compaction.keep(entries, 0))).as("after compaction").isEqualTo(cards(entries));

    // The next write goes after the last whole line, so it must cost no record that was read.
    if (contents.damagedLines() == 0) {
      assertThat(read(Arrays.copyOf(file, whole)).entries()).isEqualTo(entries);
    }
  }

  private static Contents read(byte[] file) throws IOException {
    return LedgerFormat.read(new ByteArrayInputStream(file));
  }

  private static Map<String, CardFacts> cards(List<LedgerRecord> entries) {
    LedgerState state = new LedgerState();
    entries.forEach(state::apply);
    return state.cards();
  }
}
