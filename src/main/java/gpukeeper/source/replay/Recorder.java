package gpukeeper.source.replay;

import gpukeeper.gpu.CallTally;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.source.replay.Visit.Question;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** Stands between the sampler and a source, and notes all that the source says. */
public final class Recorder implements GpuSource {
  /** A visit that is still under way at the end was stuck only if it had taken this long. */
  private static final long STUCK_MILLISECONDS = 1500;

  /** Bounds the file, which a replay must hold in the daemon's small heap. */
  private static final int MOST_VISITS = 20_000;

  private final GpuSource source;
  private final long start = System.nanoTime();
  private final List<RecordedDevice> devices = new CopyOnWriteArrayList<>();
  private final List<Capture.Xid> xids = new CopyOnWriteArrayList<>();
  private volatile boolean renewed;
  private volatile @Nullable String driverVersion;
  private volatile @Nullable String driverProblem =
      "The NVIDIA driver did not answer during the capture.";

  public Recorder(GpuSource source) {
    this.source = source;
  }

  @Override
  public String name() {
    return source.name();
  }

  @Override
  public List<CallTally> calls() {
    return source.calls();
  }

  @Override
  public Session open() throws DriverException {
    try {
      Session session = source.open();
      // The driver's list of cards has changed, and what led to that is what must be kept.
      if (driverVersion != null) {
        renewed = true;
        return session;
      }
      driverVersion = session.driverVersion();
      driverProblem = null;

      session.devices().forEach(device -> devices.add(new RecordedDevice(device)));
      return new RecordedSession(session);
    } catch (DriverException e) {
      // The library's path may hold a user's name.
      renewed = driverVersion != null;
      driverProblem =
          renewed
              ? null
              : String.valueOf(e.getMessage()).replaceAll("/\\S.*?/(?=[^/\\s]+\\.so)", "");
      throw e;
    }
  }

  /** Whether there is no more room, or the driver's cards are no longer those at the start. */
  public boolean isOver() {
    return renewed || devices.stream().mapToInt(RecordedDevice::visitCount).sum() >= MOST_VISITS;
  }

  public Capture capture(String version, List<KernelEvent> kernelLog) {
    long end = Math.max(1, now());
    return new Capture(
        Capture.VERSION,
        version,
        driverVersion,
        driverProblem,
        end,
        devices.stream().map(device -> device.upTo(end)).toList(),
        xids,
        kernelLog.stream()
            .map(event -> new Capture.KernelLine(event.microseconds(), withoutTaskName(event)))
            .toList(),
        source.calls());
  }

  /** A job chooses its task name, which may hold anything. An Xid's detail is what follows it. */
  static String withoutTaskName(KernelEvent event) {
    int name = event.text().indexOf("name=");
    if (name < 0) {
      return event.text();
    }
    return event.text().substring(0, name)
        + "name=<withheld>"
        + (event.kind() == KernelEvent.Kind.XID ? ", " + event.detail() : "");
  }

  private long now() {
    return (System.nanoTime() - start) / 1_000_000;
  }

  private final class RecordedSession implements Session {
    private final Session session;

    RecordedSession(Session session) {
      this.session = session;
    }

    @Override
    public String driverVersion() {
      return session.driverVersion();
    }

    @Override
    public List<Device> devices() {
      return List.copyOf(devices);
    }

    @Override
    public Optional<XidReport> awaitXid(Duration timeout) {
      Optional<XidReport> report = session.awaitXid(timeout);
      report
          .filter(unused -> xids.size() < 1000)
          .ifPresent(xid -> xids.add(new Capture.Xid(now(), xid.index(), xid.xid())));
      return report;
    }

    @Override
    public boolean devicesChanged() {
      return session.devicesChanged();
    }

    @Override
    public Optional<String> outdated() {
      return session.outdated();
    }

    @Override
    public void close() {
      session.close();
    }
  }

  private final class RecordedDevice implements Device {
    private final Device device;
    private final List<Visit> visits = new ArrayList<>();
    private volatile @Nullable GpuIdentity identity;

    RecordedDevice(Device device) {
      this.device = device;
    }

    @Override
    public @Nullable GpuIdentity identify(Sample into) {
      record(Question.IDENTITY, into, () -> identity = device.identify(into));
      return identity;
    }

    @Override
    public void read(Tier tier, Sample into) {
      record(Question.valueOf(tier.name()), into, () -> device.read(tier, into));
    }

    @Override
    public void ping(Sample into) {
      record(Question.PING, into, () -> device.ping(into));
    }

    private void record(Question question, Sample into, Runnable visit) {
      long at = now();
      int place;
      synchronized (this) {
        place = visits.size();
        visits.add(Visit.unfinished(at, question));
      }
      visit.run();
      synchronized (this) {
        visits.set(place, Visit.of(at, question, into));
      }
    }

    synchronized int visitCount() {
      return visits.size();
    }

    synchronized Capture.Gpu upTo(long end) {
      return new Capture.Gpu(
          identity,
          visits.stream()
              .filter(visit -> visit.answers() != null || end - visit.at() > STUCK_MILLISECONDS)
              .toList());
    }
  }
}
