package gpukeeper.scheduler.kubernetes.signal;

import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How a pass has left the node.
 *
 * @param taintedFor why the whole node is tainted, in words that stay the same from pass to pass
 * @param holders by a fenced card's id, the pods that hold it, without our placeholders
 */
public record FenceState(@Nullable String taintedFor, Map<String, List<Pod>> holders) {}
