package gpukeeper.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.LedgerRecord;
import gpukeeper.ledger.LedgerFormat.Contents;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class LedgerFormatTest {
  static final LedgerRecord.Stamp NOW =
      new LedgerRecord.Stamp(Instant.parse("2026-01-01T00:00:00Z"), "boot");

  private static final List<LedgerRecord> ENTRIES =
      IntStream.range(0, 5)
          .mapToObj(n -> note("né {\"time\":\"" + n + ",\"crc\":\"00000000\"}"))
          .toList();
  private static final byte[] FILE = fileOf(ENTRIES);

  static LedgerRecord note(String text) {
    return LedgerRecord.about(NOW, LedgerRecord.Type.QUARANTINE, "GPU-1", null, null, text, "ann");
  }

  static byte[] fileOf(List<LedgerRecord> entries) {
    return (LedgerFormat.HEADER + LedgerFormat.lines(entries)).getBytes(UTF_8);
  }

  private static Contents read(byte[] bytes) throws IOException {
    return LedgerFormat.read(new ByteArrayInputStream(bytes));
  }

  /** Where the record's last byte is, counted from 1 and without its newline. */
  private static int endOf(int record) {
    return fileOf(ENTRIES.subList(0, record + 1)).length - 1;
  }

  @Property(seed = "1")
  void anyTextMakesOneLineThatReadsBack(@ForAll String text, @ForAll String card, @ForAll String by)
      throws IOException {
    LedgerRecord entry =
        LedgerRecord.about(NOW, LedgerRecord.Type.ACTION, card, null, by, text, by);
    byte[] file = fileOf(List.of(entry));
    assertThat(read(file)).isEqualTo(new Contents(1, List.of(entry), 0, false, file.length));
    assertThat(new String(file, UTF_8).lines()).hasSize(2);
  }

  @Test
  void aCutAtAnyByteLosesNoWholeRecord() throws IOException {
    int whole = 0;
    for (int length = 0; length <= FILE.length; length++) {
      whole += whole < ENTRIES.size() && length == endOf(whole) ? 1 : 0;
      assertThat(read(Arrays.copyOf(FILE, length)).entries())
          .as("cut at %d", length)
          .isEqualTo(ENTRIES.subList(0, whole));
    }
  }

  @Property(seed = "1")
  void damageCostsOnlyTheRecordsThatItTouches(
      @ForAll @IntRange(max = 9999) int place, @ForAll @Size(min = 1, max = 200) byte[] junk)
      throws IOException {
    int from = place % FILE.length;
    int to = Math.min(FILE.length, from + junk.length);
    byte[] damaged = FILE.clone();
    System.arraycopy(junk, 0, damaged, from, to - from);

    List<LedgerRecord> untouched =
        IntStream.range(0, ENTRIES.size())
            .filter(n -> from >= endOf(n) || to <= endOf(n - 1) + 1)
            .mapToObj(ENTRIES::get)
            .toList();
    assertThat(read(damaged).entries())
        .containsAll(untouched)
        .isSubsetOf(ENTRIES)
        .doesNotHaveDuplicates();
  }
}
