package gpukeeper.selftest.cuda;

import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Memory comes from the socket of the thread that asks, and a far socket makes copies slower. */
final class Affinity {
  private Affinity() {}

  /** Moves this thread to the processors of a sysfs mask, as far as its cpuset allows. */
  static void moveTo(Path maskFile) {
    try {
      long[] words = words(Files.readString(maskFile));
      NativeLibrary.getProcess()
          .getFunction("sched_setaffinity")
          .invokeVoid(new Object[] {0, (long) words.length * Long.BYTES, words});
    } catch (IOException | NumberFormatException unknown) {
      // The thread stays where it is.
    }
  }

  static long[] words(String text) {
    BigInteger mask = new BigInteger(text.strip().replace(",", ""), 16);
    long[] words = new long[mask.bitLength() / Long.SIZE + 1];
    Arrays.setAll(words, i -> mask.shiftRight(i * Long.SIZE).longValue());
    return words;
  }
}
