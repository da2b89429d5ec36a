package gpukeeper.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One line of {@code /dev/kmsg}: {@code priority,sequence,microseconds,flag[,more];text}. */
record KmsgRecord(int priority, long sequence, long microseconds, String message) {
  // The flag is ignored: old kernels mark even a whole line as a fragment when it follows one.
  private static final Pattern HEADER =
      Pattern.compile("(\\d{1,9}),(\\d{1,18}),(\\d{1,18})(?:,[^;]*)?;");

  static Optional<KmsgRecord> parse(byte[] line, int length) {
    Matcher header = HEADER.matcher(new String(line, 0, length, ISO_8859_1));
    if (!header.lookingAt()) {
      return Optional.empty();
    }
    return Optional.of(
        new KmsgRecord(
            Integer.parseInt(header.group(1)),
            Long.parseLong(header.group(2)),
            Long.parseLong(header.group(3)),
            unescape(line, header.end(), length)));
  }

  /** Programs can write to the log too, but never with facility 0. */
  boolean isFromKernel() {
    return priority / 8 == 0;
  }

  private static String unescape(byte[] line, int start, int end) {
    byte[] bytes = new byte[end - start];
    int count = 0;
    int at = start;
    while (at < end) {
      if (at + 3 < end && isEscape(line, at)) {
        int high = HexFormat.fromHexDigit(line[at + 2]);
        bytes[count++] = (byte) (high * 16 + HexFormat.fromHexDigit(line[at + 3]));
        at += 4;
      } else {
        bytes[count++] = line[at++];
      }
    }
    return new String(bytes, 0, count, UTF_8);
  }

  private static boolean isEscape(byte[] line, int at) {
    return line[at] == '\\'
        && line[at + 1] == 'x'
        && HexFormat.isHexDigit(line[at + 2])
        && HexFormat.isHexDigit(line[at + 3]);
  }
}
