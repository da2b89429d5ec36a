package gpukeeper.health;

import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.Complaint;
import gpukeeper.gpu.GpuSource.XidReport;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.gpu.Survey;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that one round of judging goes by. The three lists of events hold what is new.
 *
 * @param nanos a clock that is never set, for measuring how long things last
 * @param chassis null while the BMC has not been asked
 */
public record Evidence(
    Entry.Stamp stamp,
    long nanos,
    Survey survey,
    List<BusDevice> bus,
    Locator locator,
    @Nullable ChassisHealth chassis,
    List<Complaint> complaints,
    List<XidReport> xids,
    List<KernelEvent> kernel) {

  /** Where in the chassis an address is. */
  public interface Locator {
    Placement placement(PciAddress address);
  }
}
