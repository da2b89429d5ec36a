package gpukeeper.selftest.cuda;

import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;

/** Memory comes from the socket of the thread that asks, and a far socket makes copies slower. */
final class Affinity {
  private Affinity() {}

  /** Moves this thread to the processors of a sysfs mask, as far as its cpuset allows. */
  static void moveTo(Path maskFile) {
    BigInteger mask;
    try {
      mask = new BigInteger(Files.readString(maskFile).strip().replace(",", ""), 16);
    } catch (IOException | NumberFormatException unknown) {
      return;
    }
    long[] words = new long[mask.bitLength() / Long.SIZE + 1];
    for (int i = 0; i < words.length; i++) {
      words[i] = mask.shiftRight(i * Long.SIZE).longValue();
    }
    NativeLibrary.getProcess()
        .getFunction("sched_setaffinity")
        .invokeVoid(new Object[] {0, (long) words.length * Long.BYTES, words});
  }
}
