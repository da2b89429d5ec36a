package gpukeeper.selftest.cuda;

import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;

/** The kernels {@code fill} and {@code check}, which take a list of blocks as one memory. */
public final class PatternKernels {
  private static final int TALLY_WORDS = 3;

  /** A piece of the card's memory. */
  public record Block(long address, long bytes) {}

  /** The word with index i holds {@code i * factor ^ mask}. */
  public record Pattern(long factor, long mask) {
    /** No two words are the same. */
    public static Pattern noise(RandomGenerator random) {
      return new Pattern(random.nextLong() | 1, random.nextLong());
    }

    public Pattern inverse() {
      return new Pattern(factor, ~mask);
    }
  }

  private final CudaDevice device;
  private final long fill;
  private final long check;
  private final long tally;

  public PatternKernels(CudaDevice device) throws CudaException {
    this.device = device;
    fill = device.kernel("fill");
    check = device.kernel("check");
    tally = device.allocate(TALLY_WORDS * Long.BYTES);
  }

  public static long bytes(List<Block> blocks) {
    return blocks.stream().mapToLong(Block::bytes).sum();
  }

  public void queueFill(List<Block> blocks, Pattern pattern) throws CudaException {
    queue(fill, blocks, pattern);
  }

  public void queueCheck(List<Block> blocks, Pattern pattern) throws CudaException {
    device.fill(tally, (byte) 0, TALLY_WORDS * Long.BYTES);
    queue(check, blocks, pattern);
  }

  private void queue(long kernel, List<Block> blocks, Pattern pattern) throws CudaException {
    long first = 0;
    for (Block block : blocks) {
      long words = block.bytes() / Long.BYTES;
      long[] values = {block.address(), words, first, pattern.factor(), pattern.mask(), tally};
      device.launch(kernel, device.blocks, CudaDevice.BLOCK_THREADS, values);
      first += words;
    }
  }

  /** Waits for the last check, which was of these blocks, and says what it found wrong. */
  public Optional<String> damage(List<Block> blocks) throws CudaException {
    long[] found = device.read(tally, TALLY_WORDS);
    long words = bytes(blocks) / Long.BYTES;
    if (found[2] != 0) {
      return Optional.of(
          "%d of %d words came back wrong, the first at offset 0x%x, in the bits 0x%016x"
              .formatted(words - found[0], words, ~found[1] * Long.BYTES, found[2]));
    }
    return found[0] == words
        ? Optional.empty()
        : Optional.of("the card counted %d words where there are %d".formatted(found[0], words));
  }
}
