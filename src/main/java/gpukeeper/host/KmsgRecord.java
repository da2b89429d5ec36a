package gpukeeper.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Optional;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One line of {@code /dev/kmsg}: {@code priority,sequence,microseconds,flag[,more];text}. */
record KmsgRecord(int priority, long sequence, long microseconds, String message) {
  // The flag is ignored: old kernels mark even a whole line as a fragment when it follows one.
  private static final Pattern HEADER =
      Pattern.compile("(\\d{1,9}),(\\d{1,18}),(\\d{1,18})(?:,[^;]*)?;");

  private static final Pattern ESCAPE = Pattern.compile("\\\\x(\\p{XDigit}{2})");

  static Optional<KmsgRecord> parse(byte[] line, int length) {
    String bytes = new String(line, 0, length, ISO_8859_1);
    Matcher header = HEADER.matcher(bytes);
    if (!header.lookingAt()) {
      return Optional.empty();
    }
    return Optional.of(
        new KmsgRecord(
            Integer.parseInt(header.group(1)),
            Long.parseLong(header.group(2)),
            Long.parseLong(header.group(3)),
            unescape(bytes.substring(header.end()))));
  }

  /** Programs can write to the log too, but never with facility 0. */
  boolean isFromKernel() {
    return priority / 8 == 0;
  }

  /** Each character of {@code bytes} stands for one byte, as does each escape. */
  private static String unescape(String bytes) {
    Function<MatchResult, String> theByte =
        hex -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(hex.group(1), 16)));
    return new String(ESCAPE.matcher(bytes).replaceAll(theByte).getBytes(ISO_8859_1), UTF_8);
  }
}
