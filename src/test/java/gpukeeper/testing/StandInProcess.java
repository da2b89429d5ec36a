package gpukeeper.testing;

import java.util.stream.IntStream;

/** A process that NVML lists on a card. */
public final class StandInProcess {
  private final Cells gpu;
  private final int entry;

  StandInProcess(Cells gpu, long pid, int migIndexPlusOne) {
    this.gpu = gpu;
    entry =
        IntStream.range(0, Layout.constant("kProcesses"))
            .filter(i -> gpu.get("process_lists", i) == 0)
            .findFirst()
            .orElseThrow(
                () -> new IllegalStateException("The card has no room for another process."));
    set("process_pid", pid).set("process_mig", migIndexPlusOne).memoryMib(0).smPercent(0);
    set("process_lists", Layout.constant("kCompute"));
  }

  public StandInProcess memoryMib(long mebibytes) {
    return set("process_memory", mebibytes << 20);
  }

  /** All one bits, NVML's "not known". */
  public StandInProcess memoryUnknown() {
    return set("process_memory", -1);
  }

  /** At 0 the process has no utilisation sample. */
  public StandInProcess smPercent(int percent) {
    return set("process_sm", percent);
  }

  public StandInProcess onlyGraphics() {
    return set("process_lists", Layout.constant("kGraphics"));
  }

  public StandInProcess alsoGraphics() {
    return set("process_lists", gpu.get("process_lists", entry) | Layout.constant("kGraphics"));
  }

  public StandInProcess underMps() {
    return set("process_lists", Layout.constant("kMps"));
  }

  public void exits() {
    set("process_lists", 0);
  }

  private StandInProcess set(String cell, long value) {
    gpu.together(() -> gpu.set(cell, entry, value));
    return this;
  }
}
