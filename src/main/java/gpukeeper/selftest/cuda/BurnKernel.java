package gpukeeper.selftest.cuda;

/** The kernel {@code burn}: arithmetic on every multiprocessor, with a known result. */
public final class BurnKernel {
  private static final int SEEDS = 64;
  private static final int CHAINS = 8;
  private static final int DOUBLE_ROUNDS = 32;

  private final CudaDevice device;
  private final long kernel;
  private final long sums;

  public final int threads;

  public BurnKernel(CudaDevice device) throws CudaException {
    this.device = device;
    kernel = device.kernel("burn");
    threads = device.blocks * CudaDevice.BLOCK_THREADS;
    sums = device.allocate((long) threads * Long.BYTES);
    device.fill(sums, (byte) 0, (long) threads * Long.BYTES);
  }

  /** Queues so many rounds on the whole card. */
  public void launch(int rounds) throws CudaException {
    device.launch(kernel, device.blocks, CudaDevice.BLOCK_THREADS, sums, rounds);
  }

  /** Queues a kernel that costs its launch and next to nothing else. */
  public void launchEmpty() throws CudaException {
    device.launch(kernel, 1, 1, sums, 0);
  }

  /** The floating-point operations of one launch. A fused multiply-add is two. */
  public double operations(int rounds) {
    return 2.0 * CHAINS * rounds * threads;
  }

  /** Counts the threads whose sum is not that of so many launches, which are all there were. */
  public long wrongSums(long[] answers, long launches) throws CudaException {
    long[] got = device.read(sums, threads);
    long wrong = 0;
    for (int thread = 0; thread < threads; thread++) {
      wrong += got[thread] == answers[thread % SEEDS] * launches ? 0 : 1;
    }
    return wrong;
  }

  /** What one launch adds to a sum, for each seed, by the processor. */
  public static long[] answers(int rounds) {
    long[] answers = new long[SEEDS];
    float[] x = new float[CHAINS];
    for (int seed = 0; seed < SEEDS; seed++) {
      for (int c = 0; c < CHAINS; c++) {
        x[c] = (float) (seed * CHAINS + c) / (SEEDS * CHAINS);
      }
      for (int round = 0; round < rounds; round++) {
        for (int c = 0; c < CHAINS; c++) {
          // Math.fma takes minutes on a processor without it. This rounds twice, which changes
          // nothing for these seeds and the rounds that we use: the tests run both.
          x[c] = (float) ((double) x[c] * x[c] - 1.9f);
        }
      }
      long digest = 0;
      for (float value : x) {
        digest = digest * 1000003 + (long) (value * 0x1p40f);
      }
      double y = (double) (digest >>> 32) * 0x1p-32;
      for (int round = 0; round < DOUBLE_ROUNDS; round++) {
        y = Math.fma(y, y, -1.9);
      }
      answers[seed] = digest ^ (long) (y * 0x1p60);
    }
    return answers;
  }
}
