package gpukeeper.node;

import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Policy;
import gpukeeper.host.Ipmi;
import gpukeeper.host.SystemFiles;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Node} looks at, and how it judges.
 *
 * @param kernelLog null to read none
 * @param ipmi null to ask no BMC
 * @param labels the site's names for places, by PCI address
 */
public record NodeSetup(
    GpuSource source,
    Duration interval,
    Policy policy,
    SystemFiles system,
    String boot,
    @Nullable Path kernelLog,
    @Nullable Ipmi ipmi,
    Duration ipmiInterval,
    Map<PciAddress, String> labels,
    Path stateFolder,
    RunFolder runFolder) {

  public NodeSetup withKernelLog(Path file) {
    return new NodeSetup(
        source,
        interval,
        policy,
        system,
        boot,
        file,
        ipmi,
        ipmiInterval,
        labels,
        stateFolder,
        runFolder);
  }
}
