package gpukeeper.selftest.cuda;

import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** The kernels {@code fill}, {@code check} and {@code both}. A list of blocks is one memory. */
public final class PatternKernels {
  public static final int ROUNDS_FOR_A_WORD = 12;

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
  private final long both;
  private final long tally;

  public PatternKernels(CudaDevice device) throws CudaException {
    this.device = device;
    fill = device.kernel("fill");
    check = device.kernel("check");
    both = device.kernel("both");
    tally = device.allocate(TALLY_WORDS * Long.BYTES);
  }

  public static long bytes(List<Block> blocks) {
    return blocks.stream().mapToLong(Block::bytes).sum();
  }

  public void queueFill(List<Block> blocks, Pattern pattern) throws CudaException {
    queue(fill, blocks, pattern, null);
  }

  public void queueCheck(List<Block> blocks, Pattern pattern) throws CudaException {
    device.fill(tally, (byte) 0, TALLY_WORDS * Long.BYTES);
    queue(check, blocks, pattern, null);
  }

  /** The sums for {@link #queueBoth}, of as many threads as can run at once. */
  public BurnKernel newSums() throws CudaException {
    return new BurnKernel(device, device.blocksAtOnce(both));
  }

  /** A check that also adds to the sums, once for each block. */
  public void queueBoth(List<Block> blocks, Pattern pattern, BurnKernel burn) throws CudaException {
    device.fill(tally, (byte) 0, TALLY_WORDS * Long.BYTES);
    queue(both, blocks, pattern, burn);
  }

  private void queue(long kernel, List<Block> blocks, Pattern pattern, @Nullable BurnKernel burn)
      throws CudaException {
    long first = 0;
    for (Block block : blocks) {
      long words = block.bytes() / Long.BYTES;
      long sums = burn == null ? 0 : burn.countLaunch();
      long[] values = {
        block.address(), words, first, pattern.factor(), pattern.mask(), tally, sums
      };
      device.launch(
          kernel, burn == null ? device.blocks : burn.blocks, CudaDevice.BLOCK_THREADS, values);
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
