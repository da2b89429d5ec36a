package gpukeeper.source.nvml;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.GpuSource.Device;
import gpukeeper.gpu.GpuSource.XidReport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** From NVML's init to its shutdown. */
final class NvmlSession implements GpuSource.Session {
  private static final int MOST_GPUS = 256;

  /** NVML gives this for an Xid that it cannot name, and none is higher. */
  private static final int UNKNOWN_XID = 999;

  private final Nvml nvml;
  private final Scratch scratch = new Scratch(Constants.SYSTEM_DRIVER_VERSION_BUFFER_SIZE);
  private final List<NvmlDevice> devices = new ArrayList<>();
  private final String driverVersion;
  private final XidEvents events;

  NvmlSession(Nvml nvml, Supplier<List<Extra>> wanted) throws DriverException {
    this.nvml = nvml;
    nvml.initialize();
    int count;
    try {
      count = count();
    } catch (DriverException e) {
      nvml.call(Call.SHUTDOWN);
      throw e;
    }
    int size = Constants.SYSTEM_DRIVER_VERSION_BUFFER_SIZE;
    boolean versioned = nvml.call(Call.DRIVER_VERSION, scratch.blank(size), size, 0, 0, 0).ok();
    driverVersion = Objects.requireNonNullElse(versioned ? scratch.text(0, size) : null, "unknown");
    events = new XidEvents(nvml, scratch, count);
    for (int index = 0; index < count; index++) {
      devices.add(new NvmlDevice(nvml, index, events, driverVersion, wanted));
    }
  }

  private int count() throws DriverException {
    ReturnCode code = nvml.call(Call.COUNT, scratch.blank(Long.BYTES));
    if (!code.ok()) {
      throw Nvml.refusal(Call.COUNT, code);
    }
    int count = scratch.rawInt(0);
    if (count < 0 || count > MOST_GPUS) {
      throw new DriverException(
          "The NVIDIA driver gives an impossible number of GPUs. Reboot, or reload the driver.");
    }
    return count;
  }

  @Override
  public String driverVersion() {
    return driverVersion;
  }

  @Override
  public List<Device> devices() {
    return List.copyOf(devices);
  }

  @Override
  public Optional<XidReport> awaitXid(Duration timeout) {
    // An error here names no card. The readings will find the one that is lost.
    if (!events.await(scratch, timeout.toMillis())) {
      return Optional.empty();
    }
    long xid = scratch.rawLong(Layout.Event.EVENT_DATA);
    for (int index = 0; index < devices.size() && xid > 0 && xid < UNKNOWN_XID; index++) {
      if (devices.get(index).handle() == scratch.rawLong(Layout.Event.DEVICE)) {
        return Optional.of(new XidReport(index, (int) xid));
      }
    }
    return Optional.empty();
  }

  @Override
  public boolean devicesChanged() {
    try {
      return count() != devices.size();
    } catch (DriverException cannotTell) {
      return false;
    }
  }

  @Override
  public Optional<String> outdated() {
    if (!nvml.file.replaced()) {
      return Optional.empty();
    }
    return nvml.file
        .installedVersion()
        .filter(installed -> !installed.equals(driverVersion))
        .map(
            installed ->
                "Driver and library version mismatch: library "
                    + installed
                    + " was installed while driver "
                    + driverVersion
                    + " runs, so new jobs cannot use the GPUs. Reboot, or run `gpukeeper detach`,"
                    + " reload the driver and run `gpukeeper attach`.");
  }

  @Override
  public void close() {
    devices.forEach(NvmlDevice::free);
    events.free();
    nvml.call(Call.SHUTDOWN);
  }
}
