package gpukeeper.gpu;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The driver's drain state, in which a card is hidden from new programs. Any call may hang. */
public interface DrainControl {
  /**
   * A card as a new program finds it.
   *
   * @param processes null if the driver does not tell
   */
  record Found(PciAddress address, boolean persistent, @Nullable List<GpuProcess> processes) {}

  /** Empty if it is drained, gone or does not answer. */
  Optional<Found> find(String uuid) throws DriverException;

  /** False also if no card is there. */
  boolean isDrained(PciAddress address) throws DriverException;

  void setDrained(PciAddress address, boolean drained) throws DriverException;

  void setPersistent(String uuid, boolean persistent) throws DriverException;
}
