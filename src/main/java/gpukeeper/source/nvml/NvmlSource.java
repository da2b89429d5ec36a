package gpukeeper.source.nvml;

import gpukeeper.gpu.CallTally;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.DriverStatus.Cause;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuSource;
import gpukeeper.util.Text;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Real GPUs, through {@code libnvidia-ml.so.1}. One process has one of these. */
public final class NvmlSource implements GpuSource {
  private final @Nullable Path library;
  private final CallTallies tallies = new CallTallies();
  private volatile List<Extra> wanted = List.of();
  private @Nullable Nvml loaded;

  /** Searches for the library if none is named. */
  public NvmlSource(@Nullable Path library) {
    this.library = library;
  }

  @Override
  public String name() {
    return "nvml";
  }

  @Override
  public Session open() throws DriverException {
    return new NvmlSession(nvml(), () -> wanted);
  }

  @Override
  public void want(Set<Extra> extras) {
    wanted =
        extras.stream()
            .sorted(Comparator.comparing(Extra::kind).thenComparing(Extra::number))
            .toList();
  }

  @Override
  public List<CallTally> calls() {
    return tallies.snapshot();
  }

  @Nullable String library() {
    return library == null ? null : library.toString();
  }

  List<Extra> wanted() {
    return wanted;
  }

  /** A library works only with its own driver, so an upgrade needs the new file loaded. */
  Nvml nvml() throws DriverException {
    if (loaded != null && loaded.file.replaced()) {
      loaded.unload();
      loaded = null;
    }
    if (loaded == null) {
      try {
        loaded = new Nvml(LibraryFile.load(library), tallies);
      } catch (LinkageError jnaItself) {
        throw new DriverException(
            Cause.NO_ACCESS,
            "JNA's own native library cannot be loaded ("
                + Text.oneLine(jnaItself.toString(), 200)
                + "). Start gpukeeper through bin/gpukeeper, from a folder that allows execution.");
      }
    }
    return loaded;
  }
}
