package gpukeeper.selftest.exercise;

import gpukeeper.selftest.cuda.CudaDevice;
import gpukeeper.selftest.cuda.CudaException;
import gpukeeper.selftest.cuda.PatternKernels;
import gpukeeper.selftest.cuda.PatternKernels.Block;
import java.util.ArrayList;
import java.util.List;

/** Takes the memory that is to be tested. */
final class CardMemory {
  static final long MIB = 1 << 20;
  private static final long LARGEST_BLOCK = 4096 * MIB;

  /** The driver needs some for page tables and launches. */
  private static final long RESERVE = 64 * MIB;

  private CardMemory() {}

  /** The largest block comes first. */
  static List<Block> take(CudaDevice device, List<String> notes) throws CudaException {
    CudaDevice.Room room = device.room();
    boolean shared = device.isIntegrated();
    long left = shared ? room.free() / 2 : room.free() - Math.min(RESERVE, room.total() / 32);
    List<Block> blocks = new ArrayList<>();
    for (long size = LARGEST_BLOCK; size >= MIB; ) {
      if (size <= left && add(device, size, blocks)) {
        left -= size;
      } else {
        size /= 2;
      }
    }
    long taken = PatternKernels.bytes(blocks);
    String share = "%d of %d MiB".formatted(taken / MIB, room.total() / MIB);
    if (taken < room.total() / (shared ? 32 : 2)) {
      throw new CudaException(
          "Only %s could be had, which is too little for a test. End what holds the memory."
              .formatted(share));
    }
    if (shared) {
      notes.add("Only " + share + " were tested, since the card shares its memory with the host.");
    } else if (taken < room.total() * 0.85) {
      notes.add("Only " + share + " were tested, since the rest was in use.");
    }
    return blocks;
  }

  private static boolean add(CudaDevice device, long size, List<Block> blocks)
      throws CudaException {
    try {
      blocks.add(new Block(device.allocate(size), size));
      return true;
    } catch (CudaException e) {
      if (e.isOutOfMemory()) {
        return false;
      }
      throw e;
    }
  }
}
