package gpukeeper.gpu;

/**
 * A process that holds a GPU.
 *
 * @param memoryBytes NaN if the driver does not know
 * @param load its recent share of the multiprocessors' time; NaN unless asked for and known
 * @param gpuInstance with {@code computeInstance}, the ids of its MIG instance; else -1
 */
public record GpuProcess(
    long pid, double memoryBytes, double load, int gpuInstance, int computeInstance) {
  public GpuProcess(long pid, double memoryBytes, double load) {
    this(pid, memoryBytes, load, -1, -1);
  }

  public GpuProcess(long pid, double memoryBytes) {
    this(pid, memoryBytes, Double.NaN);
  }
}
