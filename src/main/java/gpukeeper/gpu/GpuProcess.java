package gpukeeper.gpu;

/**
 * A process that holds a GPU.
 *
 * @param memoryBytes NaN if the driver does not know
 * @param load its recent share of the multiprocessors' time; NaN unless asked for and known
 */
public record GpuProcess(long pid, double memoryBytes, double load) {
  public GpuProcess(long pid, double memoryBytes) {
    this(pid, memoryBytes, Double.NaN);
  }
}
