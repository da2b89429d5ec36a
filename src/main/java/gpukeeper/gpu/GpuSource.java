package gpukeeper.gpu;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where readings come from. Any call but {@link #name} and {@link #calls} may block for good. */
public interface GpuSource {
  /** {@code nvml}, {@code simulator} or {@code replay}. */
  String name();

  Session open() throws DriverException;

  /** What each driver call has cost since the start. */
  List<CallTally> calls();

  /** From now on each slow visit also brings these, as far as the source has them. */
  default void want(Set<Extra> extras) {}

  /** Tells what the ledger holds now. A card that drops out of it may be tried again. */
  default void leaveAlone(CrashingCards cards) {}

  /** The time between taking hold of the driver and letting go. Used by one thread. */
  interface Session {
    String driverVersion();

    /** One for each index, whether or not the card answers. */
    List<Device> devices();

    /** Waits at most {@code timeout} for the driver to report an Xid. May return early. */
    Optional<XidReport> awaitXid(Duration timeout);

    /** Whether a new session would have other {@link #devices}, as when the count has changed. */
    default boolean devicesChanged() {
      return false;
    }

    /** Why new processes cannot use the driver that this session still can, if so. */
    default Optional<String> outdated() {
      return Optional.empty();
    }

    /** No call to a device may be under way, or follow. */
    void close();
  }

  /** One card. The fast tier and {@link #ping} may run beside the other calls. */
  interface Device {
    /** Null if the card cannot be opened; {@code into} then tells why. Must succeed first. */
    @Nullable GpuIdentity identify(Sample into);

    void read(Tier tier, Sample into);

    /** The fast tier without its load, from a source whose calls have a cost. */
    default void readPower(Sample into) {}

    /** The processes with each one's load. Null if the driver gives no list that can be trusted. */
    default @Nullable List<GpuProcess> readProcessLoads(Sample into) {
      return null;
    }

    /** Makes a call that the fast tier does not, to tell failing calls from a lost card. */
    void ping(Sample into);
  }

  /** An Xid from the driver's event queue, which gives no time, process or text. */
  record XidReport(int index, int xid) {}
}
