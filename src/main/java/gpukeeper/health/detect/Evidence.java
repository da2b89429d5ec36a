package gpukeeper.health.detect;

import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.DriverError;
import gpukeeper.gpu.GpuSource.XidReport;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.gpu.SamplerSnapshot;
import gpukeeper.health.LedgerRecord;
import java.util.List;

/**
 * All that one round of judging goes by. The three lists of events hold what is new.
 *
 * @param nanos a clock that is never set, for measuring how long things last
 * @param caughtUp whether all that the kernel logged before the start has now been given
 */
public record Evidence(
    LedgerRecord.Stamp stamp,
    long nanos,
    SamplerSnapshot snapshot,
    List<BusDevice> bus,
    Locator locator,
    HostEvidence host,
    List<DriverError> errors,
    List<XidReport> xids,
    List<KernelEvent> kernel,
    boolean caughtUp) {

  /** Where in the chassis an address is. */
  public interface Locator {
    Placement placement(PciAddress address);
  }
}
