package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.heal.HealPolicy;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What the site chose.
 *
 * @param patience how long a pass waits for Slurm to start the placeholders
 */
public record FencePolicy(
    boolean wholeNode,
    String partition,
    @Nullable String account,
    @Nullable String qos,
    Duration patience,
    boolean evict,
    HealPolicy heal) {}
