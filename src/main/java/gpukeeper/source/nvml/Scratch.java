package gpukeeper.source.nvml;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import gpukeeper.util.Text;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * Native memory for one thread's calls. Outputs start as all one bits, which is also how NVML says
 * "not known", so a call that succeeds and writes nothing yields no number.
 */
final class Scratch {
  private final ByteBuffer bytes;
  private final long address;

  Scratch(int size) {
    bytes = ByteBuffer.allocateDirect(size + Long.BYTES).order(ByteOrder.nativeOrder());
    address = Pointer.nativeValue(Native.getDirectBufferPointer(bytes));
  }

  /** Blanks the first {@code size} bytes and returns their address. */
  long blank(int size) {
    for (int at = 0; at < size; at += Long.BYTES) {
      bytes.putLong(at, -1);
    }
    return address;
  }

  /** The same for a struct that starts with a version word. */
  long versioned(int size, int version) {
    blank(size);
    bytes.putInt(0, version);
    return address;
  }

  void putInt(int at, int value) {
    bytes.putInt(at, value);
  }

  void putLong(int at, long value) {
    bytes.putLong(at, value);
  }

  /** Without a terminator. */
  void putText(int at, String text) {
    bytes.put(at, text.getBytes(StandardCharsets.US_ASCII));
  }

  int rawInt(int at) {
    return bytes.getInt(at);
  }

  long rawLong(int at) {
    return bytes.getLong(at);
  }

  /** A handle that a call gave, or 0 if it gave none. */
  long handle(int at) {
    long handle = bytes.getLong(at);
    return handle == -1 ? 0 : handle;
  }

  int unsignedByte(int at) {
    return Byte.toUnsignedInt(bytes.get(at));
  }

  double u16(int at) {
    short value = bytes.getShort(at);
    return value == -1 ? Double.NaN : Short.toUnsignedInt(value);
  }

  double u32(int at) {
    int value = bytes.getInt(at);
    return value == -1 ? Double.NaN : (double) Integer.toUnsignedLong(value);
  }

  /** No true figure reaches the top bit. */
  double u64(int at) {
    long value = bytes.getLong(at);
    return value < 0 ? Double.NaN : (double) value;
  }

  double f64(int at) {
    return bytes.getDouble(at);
  }

  /** A C string as one printable line, or null if it is empty or was not written. */
  @Nullable String text(int at, int size) {
    int length = 0;
    while (length < size && bytes.get(at + length) != 0) {
      length++;
    }
    if (length == 0 || bytes.get(at) == -1) {
      return null;
    }
    byte[] raw = new byte[length];
    bytes.get(at, raw);
    String text = Text.oneLine(new String(raw, StandardCharsets.UTF_8), size);
    return text.isEmpty() ? null : text;
  }
}
