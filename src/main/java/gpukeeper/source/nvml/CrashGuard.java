package gpukeeper.source.nvml;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.CallTally;
import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps this process away from the cards that crash the library, so that the rest are watched. */
public final class CrashGuard implements GpuSource {
  /** Each try of a library that crashes costs a process. */
  private static final long RETRY = Duration.ofSeconds(30).toNanos();

  /** Adds to the cards that are known to crash it. Throws if no one card is the cause. */
  public interface Probe {
    CrashingCards find(CrashingCards known) throws DriverException;
  }

  private final GpuSource source;
  private final Probe probe;
  private final Clock clock;
  private volatile CrashingCards inLedger = CrashingCards.NONE;
  private volatile boolean released;
  private Set<Integer> leftAlone = Set.of();
  private boolean suspect;
  private @Nullable DriverException crash;
  private long crashedAt;

  /** With {@code suspect}, the library is tried in a child before it is loaded here. */
  public CrashGuard(NvmlSource source, boolean suspect) {
    this(source, known -> CrashProbe.find(source, known), suspect, Clock.SYSTEM);
  }

  public CrashGuard(GpuSource source, Probe probe, boolean suspect, Clock clock) {
    this.source = source;
    this.probe = probe;
    this.suspect = suspect;
    this.clock = clock;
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
  public void want(Set<Extra> extras) {
    source.want(extras);
  }

  @Override
  public void leaveAlone(CrashingCards cards) {
    boolean fewer = !cards.indices().containsAll(inLedger.indices());
    inLedger = cards;
    if (fewer) {
      released = true;
    }
  }

  @Override
  public Session open() throws DriverException {
    released = false;
    CrashingCards crashing = inLedger;
    if (suspect || !crashing.indices().containsAll(leftAlone)) {
      crashing = probed(crashing);
    }
    Session session = source.open();
    int cards = session.devices().size();
    if (!crashing.indices().isEmpty() && crashing.among() != cards) {
      session.close();
      crashing = probed(CrashingCards.NONE);
      session = source.open();
    }
    leftAlone = crashing.indicesAmong(session.devices().size());
    return leftAlone.isEmpty() ? session : new Guarded(session);
  }

  private CrashingCards probed(CrashingCards known) throws DriverException {
    if (crash != null && clock.nanos() - crashedAt < RETRY) {
      throw crash;
    }
    suspect = true;
    try {
      CrashingCards found = probe.find(known);
      suspect = false;
      leftAlone = found.indices();
      return found;
    } catch (DriverException e) {
      crash = e;
      crashedAt = clock.nanos();
      throw e;
    }
  }

  private final class Guarded implements Session {
    private final Session session;
    private final List<Device> devices;

    Guarded(Session session) {
      this.session = session;
      devices = new ArrayList<>(session.devices());
      leftAlone.forEach(index -> devices.set(index, new Unasked()));
    }

    @Override
    public String driverVersion() {
      return session.driverVersion();
    }

    @Override
    public List<Device> devices() {
      return devices;
    }

    @Override
    public Optional<XidReport> awaitXid(Duration timeout) {
      return session.awaitXid(timeout);
    }

    @Override
    public boolean devicesChanged() {
      return released || session.devicesChanged();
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

  /** It never opens. It says why only once, so that a release stands until the card is tried. */
  private static final class Unasked implements Device {
    private boolean told;

    @Override
    public @Nullable GpuIdentity identify(Sample into) {
      if (!told) {
        told = true;
        into.note(Call.HANDLE.symbol(), Answer.CRASHES);
      }
      return null;
    }

    @Override
    public void read(Tier tier, Sample into) {}

    @Override
    public void ping(Sample into) {}
  }
}
