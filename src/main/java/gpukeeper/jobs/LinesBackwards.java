package gpukeeper.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/** The lines of a file of any size, from the last to the first. One character is one byte. */
final class LinesBackwards {
  private static final int STEP = 64 << 10;

  /** Only damage makes a longer line, whose end is then left out. */
  private static final int LONGEST = 4 << 20;

  private final @Nullable FileChannel channel;
  private long unread;
  private String text;
  private int end;

  LinesBackwards(FileChannel channel) throws IOException {
    this.channel = channel;
    this.unread = channel.size();
    this.text = "";
  }

  LinesBackwards(byte[] bytes) {
    this.channel = null;
    this.text = new String(bytes, ISO_8859_1);
    this.end = text.length();
  }

  /** First what follows the last newline, which is nothing in a whole file. At last, null. */
  @Nullable String previous() throws IOException {
    if (end < 0) {
      return null;
    }
    int newline = text.lastIndexOf('\n', end - 1);
    while (newline < 0 && unread > 0 && channel != null) {
      int step = (int) Math.min(unread, Math.max(STEP, end / 4));
      unread -= step;
      String before = new String(Disk.read(channel, unread, step), ISO_8859_1);
      text = before.concat(text.substring(0, Math.min(end, LONGEST)));
      end = text.length();
      newline = before.lastIndexOf('\n');
    }
    String line = text.substring(newline + 1, end);
    end = newline;
    return line;
  }
}
