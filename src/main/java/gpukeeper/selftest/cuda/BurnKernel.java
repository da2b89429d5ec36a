package gpukeeper.selftest.cuda;

import gpukeeper.gpu.DriverException;
import gpukeeper.util.Resource;
import java.util.stream.IntStream;

/** The kernel in {@code burn.ptx}: arithmetic on every multiprocessor, with a known result. */
public final class BurnKernel {
  private static final int THREADS = 256;
  private static final int BLOCKS_PER_MULTIPROCESSOR = 8;
  private static final int SEEDS = 1024;

  private final CudaDevice device;
  private final long kernel;
  private final int blocks;
  private final long results;

  public BurnKernel(CudaDevice device) throws DriverException {
    this.device = device;
    kernel = device.compile(Resource.text(BurnKernel.class, "burn.ptx"), "burn");
    blocks = device.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    results = device.allocate((long) blocks * THREADS * Float.BYTES);
  }

  /** Queues so many rounds on the whole card. */
  public void launch(int rounds) throws DriverException {
    device.launch(kernel, blocks, THREADS, results, rounds);
  }

  /** Queues a kernel that costs its launch and next to nothing else. */
  public void launchEmpty() throws DriverException {
    device.launch(kernel, 1, 1, results, 0);
  }

  /** Runs so many rounds, and counts the threads whose result differs from the processor's. */
  public long wrongResults(int rounds) throws DriverException {
    launch(rounds);
    device.synchronize();
    float[] got = device.readFloats(results, blocks * THREADS);
    float[] expected = new float[SEEDS];
    for (int seed = 0; seed < SEEDS; seed++) {
      for (int chain = 0; chain < 4; chain++) {
        float x = (float) seed / SEEDS + chain / 4f;
        for (int round = 0; round < rounds; round++) {
          x = Math.fma(x, x, -1.9f);
        }
        expected[seed] += x;
      }
    }
    return IntStream.range(0, got.length).filter(i -> got[i] != expected[i % SEEDS]).count();
  }
}
