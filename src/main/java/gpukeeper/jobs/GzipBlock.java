package gpukeeper.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.zip.CRC32;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * One gzip member of an archive, with some dozens of lines. Damage costs only the block that it is
 * in, and the header's comment tells a search whether to unpack it: {@code gpukeeper-jobs-1 LENGTH
 * more|last MARK...}. Java's gzip streams neither write nor show a comment.
 *
 * @param more whether its header says that another follows
 * @param marks those of {@link JobQuery}, each with a space after it. Null if they are not known.
 */
record GzipBlock(long start, long end, boolean more, @Nullable String marks) {
  /** RFC 1952's ten bytes, with the flags for a comment and for a checksum of the header. */
  static final String START = "\037\213\010\022\0\0\0\0\0\377gpukeeper-jobs-1 ";

  private static final int PLAIN_HEADER_BYTES = 10;

  /** A block with a longer header is unpacked by every search. */
  private static final int HEADER_BYTES_READ = 1 << 10;

  private static final int SEARCH_STEP = 64 << 10;
  private static final int LARGEST = 8 << 20;

  static byte[] pack(byte[] lines, boolean last) throws IOException {
    ByteArrayOutputStream plain = new ByteArrayOutputStream();
    try (OutputStream gzip = new GZIPOutputStream(plain)) {
      gzip.write(lines);
    }
    String body = plain.toString(ISO_8859_1).substring(PLAIN_HEADER_BYTES);
    StringBuilder header = new StringBuilder(START + body.length() + (last ? " last " : " more "));
    new TreeSet<>(JobQuery.marksIn(new String(lines, ISO_8859_1)))
        .forEach(mark -> header.append(mark).append(' '));
    header.append('\0');
    return (header + checksum(header.toString()) + body).getBytes(ISO_8859_1);
  }

  /**
   * Reads only the headers. What has none, up to the next, counts as a block too: it is damaged, or
   * a site has compressed the file anew.
   */
  static List<GzipBlock> allIn(FileChannel file) throws IOException {
    List<GzipBlock> blocks = new ArrayList<>();
    long size = file.size();
    long start = 0;
    do {
      GzipBlock block = headedAt(file, start);
      block = block != null ? block : new GzipBlock(start, nextHeader(file, start), false, null);
      blocks.add(block);
      start = block.end;
    } while (start < size);
    return blocks;
  }

  private static @Nullable GzipBlock headedAt(FileChannel file, long start) throws IOException {
    String text = new String(Disk.read(file, start, HEADER_BYTES_READ), ISO_8859_1);
    int end = text.indexOf('\0', START.length()) + 1;
    if (!text.startsWith(START)
        || end == 0
        || !text.startsWith(checksum(text.substring(0, end)), end)) {
      return null;
    }
    String[] words = text.substring(START.length(), end - 1).split(" ", 3);
    try {
      long length = end + 2L + Integer.toUnsignedLong(Integer.parseInt(words[0]));
      return new GzipBlock(start, start + length, words[1].equals("more"), words[2]);
    } catch (NumberFormatException | IndexOutOfBoundsException damaged) {
      return null;
    }
  }

  private static long nextHeader(FileChannel file, long after) throws IOException {
    for (long from = after + 1; from < file.size(); from += SEARCH_STEP) {
      byte[] bytes = Disk.read(file, from, SEARCH_STEP + START.length());
      int found = new String(bytes, ISO_8859_1).indexOf(START);
      if (found >= 0) {
        return from + found;
      }
    }
    return Math.max(after + 1, file.size());
  }

  /** Empty if its checksum fails, since a garbled line may still parse, with a wrong figure. */
  Optional<byte[]> unpack(FileChannel file) throws IOException {
    byte[] packed = Disk.read(file, start, (int) Math.min(end - start, LARGEST));
    try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(packed), 8192)) {
      byte[] lines = in.readNBytes(LARGEST);
      return in.read() < 0 ? Optional.of(lines) : Optional.empty();
    } catch (IOException damaged) {
      return Optional.empty();
    }
  }

  private static String checksum(String header) {
    CRC32 crc = new CRC32();
    crc.update(header.getBytes(ISO_8859_1));
    return new String(new byte[] {(byte) crc.getValue(), (byte) (crc.getValue() >> 8)}, ISO_8859_1);
  }
}
