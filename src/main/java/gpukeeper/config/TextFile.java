package gpukeeper.config;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads a file that a person wrote, however an editor saved it. */
public final class TextFile {
  private static final int LARGEST = 1 << 20;

  private TextFile() {}

  /** With plain line ends and spaces. Pasted from a web page, a space may be a no-break one. */
  public static String read(Path file) {
    return decode(file, bytes(file))
        .replace("\uFEFF", "")
        .replace("\r\n", "\n")
        .replace('\r', '\n')
        .replace('\u00A0', ' ');
  }

  private static byte[] bytes(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(LARGEST + 1);
      if (bytes.length > LARGEST) {
        throw new IOException("it is larger than 1 MiB");
      }
      return bytes;
    } catch (IOException e) {
      throw new ConfigException(
          "Cannot read the configuration file "
              + file
              + " ("
              + SafeFiles.explain(e)
              + "). Correct its path or its permissions.");
    }
  }

  private static String decode(Path file, byte[] bytes) {
    CharBuffer text = CharBuffer.allocate(bytes.length);
    boolean valid =
        !charsetOf(bytes).newDecoder().decode(ByteBuffer.wrap(bytes), text, true).isError();
    String decoded = text.flip().toString();
    if (!valid) {
      throw new ConfigException(
          file
              + ":"
              + lineAt(decoded, decoded.length())
              + ": This line is not UTF-8. Save the file as UTF-8.");
    }
    return decoded;
  }

  /**
   * As YAML tells them apart: by the byte order mark, or by the zero half of an ASCII character.
   */
  private static Charset charsetOf(byte[] bytes) {
    if (bytes.length >= 2
        && (bytes[0] == 0 || (bytes[0] == (byte) 0xfe && bytes[1] == (byte) 0xff))) {
      return StandardCharsets.UTF_16BE;
    }
    if (bytes.length >= 2
        && (bytes[1] == 0 || (bytes[0] == (byte) 0xff && bytes[1] == (byte) 0xfe))) {
      return StandardCharsets.UTF_16LE;
    }
    return StandardCharsets.UTF_8;
  }

  static int lineAt(String text, int position) {
    return 1 + (int) text.chars().limit(Math.max(0, position)).filter(c -> c == '\n').count();
  }
}
