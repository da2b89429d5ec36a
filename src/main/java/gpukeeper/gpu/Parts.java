package gpukeeper.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The readings that are lists. They belong to the slow tier.
 *
 * @param processes null when the driver gave no list that can be trusted
 */
public record Parts(
    List<NvLink> links, List<MigInstance> instances, @Nullable List<GpuProcess> processes) {
  public static final Parts NONE = new Parts(List.of(), List.of(), null);
}
