package gpukeeper.health.detect;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.SiteCheck;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What is known of the node besides its GPUs.
 *
 * @param uptime by the clock of the kernel's records; null if that is not known
 * @param kernelLogProblem why a log that should be read is not
 * @param chassis null until the BMC has been asked
 * @param ports null until sysfs has answered, and while it hangs
 * @param checks those that have ended at least once
 */
public record HostEvidence(
    @Nullable Duration uptime,
    boolean readsKernelLog,
    @Nullable String kernelLogProblem,
    @Nullable ChassisHealth chassis,
    @Nullable List<InfinibandPort> ports,
    List<SiteCheck.Result> checks,
    Occupancy occupancy) {}
