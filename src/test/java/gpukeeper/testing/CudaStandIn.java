package gpukeeper.testing;

import static gpukeeper.testing.Unchecked.io;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A node's libcuda, played by {@code src/test/c/cuda}. A process needs {@link #environment}, and
 * sees the cards as they were when it started CUDA.
 *
 * <pre>{@code
 * CudaStandIn cuda = CudaStandIn.of(dir, nvml);
 * cuda.card(nvml.gpu(1).uuid()).flipsBit();
 * }</pre>
 */
public final class CudaStandIn {
  public static final long MIB = 1 << 20;

  /** What has a speed, with a sound card's in bytes or operations a second. */
  public enum Part {
    MEMORY("memory", 2_000_000_000_000L),
    ARITHMETIC("arithmetic", 50_000_000_000_000L),
    TO_HOST("to-host", 52_000_000_000L),
    FROM_HOST("from-host", 55_000_000_000L),
    TO_PEER("to-peer", 370_000_000_000L),
    FROM_PEER("from-peer", 360_000_000_000L);

    private final String key;
    public final long speed;

    Part(String key, long speed) {
      this.key = key;
      this.speed = speed;
    }
  }

  private final Path folder;
  private final Map<String, Map<String, Long>> cards = new LinkedHashMap<>();

  /** With no card yet. */
  public CudaStandIn(Path dir) {
    folder = dir.toAbsolutePath().resolve("cuda");
    io(() -> Files.createDirectories(folder));
    io(() -> Files.copy(LibraryBuild.cuda(), folder.resolve("libcuda.so.1")));
    save();
  }

  /** With a sound card for each that NVML's stand-in has now. */
  public static CudaStandIn of(Path dir, StandIn nvml) {
    CudaStandIn cuda = new CudaStandIn(dir);
    nvml.gpus().forEach(gpu -> cuda.card(gpu.uuid()));
    return cuda;
  }

  /** The card or MIG instance with this UUID. A new one is sound. */
  public Device card(String uuid) {
    return cards.containsKey(uuid) ? new Device(uuid) : new Device(uuid).sound();
  }

  public Path folder() {
    return folder;
  }

  public Map<String, String> environment() {
    return Map.of("LD_LIBRARY_PATH", folder.toString());
  }

  /** The UUID of each card on which a context was made, in order. */
  public List<String> contexts() {
    return log("contexts");
  }

  /** The same for each card that a process could see when it started CUDA. */
  public List<String> initialised() {
    return log("initialised");
  }

  /** The same for each compilation that the real library would have cached in the home folder. */
  public List<String> cached() {
    return log("cached");
  }

  private List<String> log(String name) {
    Path file = folder.resolve(name);
    return Files.exists(file) ? io(() -> Files.readAllLines(file)) : List.of();
  }

  private void save() {
    StringBuilder text = new StringBuilder();
    cards.forEach(
        (uuid, settings) ->
            settings.forEach(
                (name, value) ->
                    text.append(uuid + " " + name + " " + Long.toUnsignedString(value) + "\n")));
    Path draft = io(() -> Files.writeString(folder.resolve(".draft"), text));
    io(() -> Files.move(draft, folder.resolve("cards"), StandardCopyOption.ATOMIC_MOVE));
  }

  /** One card's faults. A function is named as in the library, such as {@code cuMemAlloc_v2}. */
  public final class Device {
    private final String uuid;

    private Device(String uuid) {
      this.uuid = uuid;
    }

    /** Ends every fault. */
    public Device sound() {
      Map<String, Long> settings = new LinkedHashMap<>(Map.of("shown", 1L));
      for (Part part : Part.values()) {
        settings.put(part.key + ".speed", part.speed);
      }
      cards.put(uuid, settings);
      return memory(8 * MIB);
    }

    public Device memory(long bytes) {
      return set("memory", bytes);
    }

    /** Another process has so much of the memory. */
    public Device taken(long bytes) {
      return set("taken", bytes);
    }

    /** So much counts as free, and yet cannot be allocated. */
    public Device withholds(long bytes) {
      return set("withheld", bytes);
    }

    /** Its memory is the host's. */
    public Device integrated() {
      return set("integrated", 1);
    }

    public Device hidden() {
      return set("shown", 0);
    }

    public Device flipsBit() {
      return stuckBit(MIB + 8, 17, true);
    }

    /** The word at this offset of the tested memory always has this value in that bit. */
    public Device stuckBit(long offset, int bit, boolean value) {
      return set("cell", offset).set(value ? "cell.ones" : "cell.zeros", 1L << bit);
    }

    /** Lines 3 to 21 lie within a block, and line 32 tells two blocks apart. */
    public Device stuckAddressLine(int line) {
      return set("stuck", 1L << line);
    }

    /** One bit of one thread's sum, in the first launch only. */
    public Device wrongSum() {
      return set("wrong-sum", 1);
    }

    /** One thread of each memory kernel never runs. */
    public Device idleThread() {
      return set("idle-threads", 1);
    }

    /** It has this share of a sound card's speed. */
    public Device slow(Part part, double share) {
      return set(part.key + ".speed", Math.round(part.speed * share));
    }

    public Device spoilsCopies(Part link) {
      return set(link.key + ".flips", 4);
    }

    public Device dropsCopies(Part link) {
      return set(link.key + ".drops", 1);
    }

    /** A kernel never ends. */
    public Device hangs() {
      return hangsIn("cuEventSynchronize");
    }

    public Device crashes() {
      return crashesIn("cuLaunchKernel");
    }

    /** As in exclusive mode with another process on it: a test cannot be run. */
    public Device busy() {
      return fails("cuDevicePrimaryCtxRetain", 46);
    }

    public Device hangsIn(String function) {
      return set(function + ".hangs", 1);
    }

    public Device crashesIn(String function) {
      return set(function + ".crashes", 1);
    }

    /** As by the OOM killer. */
    public Device killedIn(String function) {
      return set(function + ".killed", 1);
    }

    public Device fails(String function, int code) {
      return set(function + ".fails", code);
    }

    private Device set(String name, long value) {
      cards.computeIfAbsent(uuid, unused -> new LinkedHashMap<>()).put(name, value);
      save();
      return this;
    }
  }
}
