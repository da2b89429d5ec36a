package gpukeeper.scheduler.slurm.fence;

import java.time.Instant;

/**
 * How far the node is with a reboot, or with coming back from one.
 *
 * @param time when this machine started
 * @param rebooting whether a reboot is still to come, which Slurm's flags alone do not tell
 * @param takenOver see {@link NodeRecord#takesOver}
 * @param slurmdListens the controller takes minutes to notice that it does not
 */
public record BootState(
    Instant time, boolean rebooting, boolean takenOver, boolean slurmdListens, GoneCards gone) {}
