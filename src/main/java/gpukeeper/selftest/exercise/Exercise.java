package gpukeeper.selftest.exercise;

import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.selftest.cuda.BurnKernel;
import gpukeeper.selftest.cuda.CudaDevice;
import gpukeeper.selftest.cuda.CudaException;
import gpukeeper.selftest.cuda.PatternKernels;
import gpukeeper.selftest.cuda.PatternKernels.Block;
import gpukeeper.selftest.cuda.PatternKernels.Pattern;
import gpukeeper.source.nvml.ProcessExit;
import gpukeeper.util.ChildJvm;
import gpukeeper.util.Failure;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The child's side of the built-in test. It stops at the first thing that is wrong. */
public final class Exercise {
  public static final String TASK = "exercise";

  /** Milliseconds on any card, since each multiprocessor has the same work. */
  private static final int ROUNDS = 1 << 16;

  private static final int LAUNCHES = 32;
  private static final long COPY_BYTES = 256 * CardMemory.MIB;

  /** Zeros, alternate bits, and each word's own offset. Noise follows. */
  private static final List<Pattern> PATTERNS =
      List.of(new Pattern(0, 0), new Pattern(0, 0x5555555555555555L), new Pattern(Long.BYTES, 0));

  /**
   * Either the card alone, or just its link to a peer.
   *
   * @param seconds of which each part takes its share
   */
  public record Order(String uuid, @Nullable String peer, double seconds) {}

  /** The child's answer. */
  public record Findings(
      Outcome outcome,
      @Nullable String problem,
      List<String> notes,
      @Nullable Long memoryBytes,
      Map<String, Double> speeds) {}

  private interface Lap {
    void run(long number) throws CudaException, WrongData;
  }

  private interface Copy {
    void queue(long address, long bytes) throws CudaException;
  }

  private static final class WrongData extends Exception {
    WrongData(String message) {
      super(message);
    }
  }

  private final Order order;
  private final SplittableRandom random = new SplittableRandom();
  private final List<String> notes = new ArrayList<>();
  private final Map<String, Double> speeds = new TreeMap<>();
  private @Nullable Long memoryBytes;
  private Part part = Part.PREPARING;

  private Exercise(Order order) {
    this.order = order;
  }

  public static Findings serve(Order order) {
    // After a signal, CUDA's exit handlers could crash the working thread, and so blame the card.
    Runtime.getRuntime()
        .addShutdownHook(Threads.unstarted("exit", () -> ProcessExit.now(Failure.GENERAL)));
    try {
      Files.writeString(Path.of("/proc/self/oom_score_adj"), "1000");
    } catch (IOException readOnly) {
      // Then the kernel chooses between us and the jobs by size alone.
    }
    return new Exercise(order).run();
  }

  private Findings run() {
    try {
      CudaDevice device = new CudaDevice(List.of(order.uuid()));
      PatternKernels kernels = new PatternKernels(device);
      String peer = order.peer();
      if (peer == null) {
        card(device, kernels);
      } else {
        link(device, kernels, peer);
      }
      return findings(Outcome.PASSED, null);
    } catch (WrongData e) {
      return findings(Outcome.FAILED, e.getMessage());
    } catch (CudaException e) {
      // With a peer in view, an error before the copies may be the peer's.
      boolean atWork = part != Part.PREPARING;
      return e.blamesCard(atWork) && (atWork || order.peer() == null)
          ? findings(Outcome.FAILED, "The card failed (" + part.words + "): " + e.what)
          : findings(Outcome.NOT_RUN, e.getMessage());
    }
  }

  private Findings findings(Outcome outcome, @Nullable String problem) {
    return new Findings(outcome, problem, notes, memoryBytes, speeds);
  }

  private void card(CudaDevice device, PatternKernels kernels) throws CudaException, WrongData {
    BurnKernel burn = new BurnKernel(device);
    long bytes = copyBytes(device);
    long host = device.allocateOnHost(bytes);
    List<Block> blocks = CardMemory.take(device, notes);
    arithmetic(device, burn);
    memory(device, kernels, blocks);
    Block first = blocks.get(0);
    Block buffer = new Block(first.address(), Math.min(bytes, first.bytes()));
    repeat(
        Part.HOST_COPIES,
        8,
        lap -> {
          Trip trip =
              roundTrip(
                  device,
                  kernels,
                  buffer,
                  (from, size) -> device.copyToHost(host, from, size),
                  (to, size) -> device.copyFromHost(to, host, size));
          require(kernels.damage(List.of(buffer)), "In a copy to the host and back, %s.");
          measured(TestResult.TO_HOST, (double) buffer.bytes(), trip.there());
          measured(TestResult.FROM_HOST, (double) buffer.bytes(), trip.back());
        });
  }

  private void arithmetic(CudaDevice device, BurnKernel burn) throws CudaException, WrongData {
    long[] answers = BurnKernel.answers(ROUNDS);
    repeat(
        Part.ARITHMETIC,
        2,
        lap -> {
          double seconds =
              device.time(
                  () -> {
                    for (int i = 0; i < LAUNCHES; i++) {
                      burn.launch(ROUNDS);
                    }
                  });
          long wrong = burn.wrongSums(answers, (lap + 1) * LAUNCHES);
          if (wrong > 0) {
            throw new WrongData(
                "The arithmetic gave a wrong sum in %d of %d threads."
                    .formatted(wrong, burn.threads));
          }
          measured(TestResult.ARITHMETIC, burn.operations(ROUNDS) * LAUNCHES, seconds);
        });
  }

  private void memory(CudaDevice device, PatternKernels kernels, List<Block> blocks)
      throws CudaException, WrongData {
    long bytes = PatternKernels.bytes(blocks);
    int kinds = PATTERNS.size() + 1;
    repeat(
        Part.MEMORY,
        kinds,
        lap -> {
          int kind = (int) (lap % kinds);
          Pattern chosen = kind < PATTERNS.size() ? PATTERNS.get(kind) : Pattern.noise(random);
          for (Pattern pattern : List.of(chosen, chosen.inverse())) {
            // All is written before any is read, or two addresses of one cell would both pass.
            double seconds =
                device.time(
                    () -> {
                      kernels.queueFill(blocks, pattern);
                      kernels.queueCheck(blocks, pattern);
                    });
            memoryBytes = bytes;
            require(kernels.damage(blocks), "In the card's memory, %s.");
            measured(TestResult.MEMORY, 2.0 * bytes, seconds);
          }
        });
  }

  private void link(CudaDevice device, PatternKernels kernels, String uuid)
      throws CudaException, WrongData {
    long bytes = copyBytes(device);
    Block buffer = new Block(device.allocate(bytes), bytes);
    CudaDevice peer = new CudaDevice(List.of(uuid));
    long far = peer.allocate(bytes);
    requireSound(peer, new Block(far, bytes));
    peer.reach(device);
    device.reach(peer);
    repeat(
        Part.PEER_COPIES,
        8,
        lap -> {
          Trip trip =
              roundTrip(
                  device,
                  kernels,
                  buffer,
                  (from, size) -> device.copyTo(peer, far, from, size),
                  (to, size) -> peer.copyTo(device, to, far, size));
          require(kernels.damage(List.of(buffer)), "In a copy to " + peer.uuid + " and back, %s.");
          measured(TestResult.TO_PEER, (double) bytes, trip.there());
        });
  }

  /** Or the peer's bad memory would be held against the card. */
  private void requireSound(CudaDevice peer, Block block) throws CudaException {
    PatternKernels kernels = new PatternKernels(peer);
    Pattern noise = Pattern.noise(random);
    for (Pattern pattern : List.of(noise, noise.inverse())) {
      kernels.queueFill(List.of(block), pattern);
      kernels.queueCheck(List.of(block), pattern);
      Optional<String> damage = kernels.damage(List.of(block));
      if (damage.isPresent()) {
        throw new CudaException("In the peer's own memory, " + damage.get() + ". Test the peer.");
      }
    }
  }

  private static long copyBytes(CudaDevice device) throws CudaException {
    return Math.min(COPY_BYTES, Long.highestOneBit(device.room().total() / 8));
  }

  /** The seconds of each way. */
  private record Trip(double there, double back) {}

  /** Sends new noise away, overwrites it, fetches it back, and queues its check. */
  private Trip roundTrip(
      CudaDevice device, PatternKernels kernels, Block buffer, Copy away, Copy home)
      throws CudaException {
    Pattern noise = Pattern.noise(random);
    kernels.queueFill(List.of(buffer), noise);
    double there = device.time(() -> away.queue(buffer.address(), buffer.bytes()));
    kernels.queueFill(List.of(buffer), noise.inverse());
    double back = device.time(() -> home.queue(buffer.address(), buffer.bytes()));
    kernels.queueCheck(List.of(buffer), noise);
    return new Trip(there, back);
  }

  /** For the part's share of the time, and for at least so many laps. */
  private void repeat(Part next, int leastLaps, Lap lap) throws CudaException, WrongData {
    part = next;
    long start = System.nanoTime();
    double seconds = order.seconds() * part.share;
    for (long n = 0; n < leastLaps || (System.nanoTime() - start) / 1e9 < seconds; n++) {
      ChildJvm.step(part.name());
      lap.run(n);
    }
  }

  /**
   * The best lap counts. A busy host can only make a lap slower, and so can a longer test's heat.
   */
  private void measured(String name, double amount, double seconds) {
    if (seconds > 0) {
      speeds.merge(name, amount / seconds, Math::max);
    }
  }

  private static void require(Optional<String> damage, String sentence) throws WrongData {
    if (damage.isPresent()) {
      throw new WrongData(sentence.formatted(damage.get()));
    }
  }
}
