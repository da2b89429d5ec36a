package gpukeeper.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;

class KmsgDecoderTest {
  private static List<KmsgRecord> decode(byte[] log, int piece) {
    List<KmsgRecord> records = new ArrayList<>();
    KmsgDecoder decoder = new KmsgDecoder(records::add);
    for (int at = 0; at < log.length; at += piece) {
      decoder.accept(ByteBuffer.wrap(log, at, Math.min(piece, log.length - at)));
    }
    return records;
  }

  private static List<KmsgRecord> decode(String log) {
    return decode(log.getBytes(UTF_8), 1000);
  }

  @Property(seed = "1")
  void whatTheKernelEscapesComesBackInPiecesOfAnySize(
      @ForAll @StringLength(max = 100) String text,
      @ForAll @IntRange(min = 1, max = 50) int piece) {
    byte[] message = (text + ";\\x41\n").getBytes(UTF_8);
    StringBuilder log = new StringBuilder("3,12,345,c,caller=T812;");
    for (byte b : message) {
      log.append(b < 32 || b == 127 || b == '\\' ? "\\x%02x".formatted(b) : "" + (char) b);
    }
    log.append("\n DEVICE=+pci:0000:2a:00.0\n 3,13,346,-;not a record\n");
    assertThat(decode(log.toString().getBytes(UTF_8), piece))
        .containsExactly(new KmsgRecord(3, 12, 345, new String(message, UTF_8)));
  }

  @Property(seed = "1")
  void rubbishCostsNoLaterRecord(@ForAll byte[] rubbish) {
    List<KmsgRecord> records = new ArrayList<>();
    KmsgDecoder decoder = new KmsgDecoder(records::add);
    decoder.accept(ByteBuffer.wrap(rubbish));
    decoder.accept(ByteBuffer.wrap("\n4,1,2,-;well\n".getBytes(UTF_8)));
    assertThat(records).endsWith(new KmsgRecord(4, 1, 2, "well"));
  }

  @Test
  void aLongLineIsCutAndTheNextIsWhole() {
    assertThat(decode("4,1,2,-;" + "x".repeat(100_000) + "\n4,2,3,-;next\n"))
        .extracting(KmsgRecord::message)
        .containsExactly("x".repeat(8192 - 8), "next");
  }

  @Test
  void aBrokenEscapeStaysText() {
    assertThat(decode("4,1,2,-;\\xzz \\x4\n").get(0).message()).isEqualTo("\\xzz \\x4");
  }
}
