package gpukeeper.source.nvml;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One card behind NVML. It is opened by index: by UUID fails when any other card is lost. */
final class NvmlDevice implements GpuSource.Device {
  /** A minute, so that one stray "not supported" does not cost a reading for good. */
  private static final int SLOW_VISITS_BETWEEN_RETRIES = 12;

  private final int index;
  private final XidEvents events;
  private final Set<Parts.Kind> refused = EnumSet.noneOf(Parts.Kind.class);
  private final Query fast;
  private final Query background;
  private final LinkReader links = new LinkReader();
  private final MinuteReadings minute = new MinuteReadings();
  private final ProcessReader processes = new ProcessReader();
  private final ProcessLoadReader loads = new ProcessLoadReader();
  private final Supplier<List<Extra>> wanted;
  private final ExtraReader extras;
  private final Profiler profiler;
  private final MigReader mig;
  private volatile long handle;
  private volatile boolean fastAsksAgain;
  private boolean inMigMode;
  private int slowVisits;
  private ReturnCode registration = ReturnCode.NOT_READY;

  NvmlDevice(
      Nvml nvml, int index, XidEvents events, String driverVersion, Supplier<List<Extra>> wanted) {
    this.index = index;
    this.events = events;
    this.wanted = wanted;
    this.extras = new ExtraReader(driverVersion);
    this.fast = new Query(nvml, 128);
    this.background = new Query(nvml, Layout.GpmGet.SIZE);
    this.profiler = new Profiler(nvml, Profiler.WHOLE_CARD);
    this.mig = new MigReader(nvml);
  }

  long handle() {
    return handle;
  }

  @Override
  public @Nullable GpuIdentity identify(Sample into) {
    background.begin(handle, into);
    if (handle == 0) {
      ReturnCode code =
          background.call(Call.HANDLE, index, background.scratch.blank(Long.BYTES), 0);
      handle = code.ok() ? background.scratch.handle(0) : 0;
      if (handle == 0) {
        if (code.ok() || code.unsupported()) {
          into.note(Call.HANDLE.symbol(), Answer.ERROR);
        }
        return null;
      }
      registerForXids();
      events.cardHasCome();
    }
    return ask(Parts.Kind.IDENTITY, () -> IdentityReader.read(background.begin(handle, into)));
  }

  @Override
  public void read(Tier tier, Sample into) {
    switch (tier) {
      case FAST, LOAD -> readFast(into);
      case SECOND -> SecondReadings.read(background.begin(handle, into));
      case SLOW, MINUTE -> readSlow(background.begin(handle, into));
      case DERIVED -> throw new IllegalArgumentException("Derived readings take no call");
    }
  }

  @Override
  public @Nullable List<GpuProcess> readProcessLoads(Sample into) {
    List<GpuProcess> found = processes.read(background.begin(handle, into));
    return found == null
        ? null
        : ask(Parts.Kind.PROCESS_LOADS, () -> loads.withLoads(background, found));
  }

  @Override
  public void readPower(Sample into) {
    FastReadings.power(fast.begin(handle, into));
  }

  @Override
  public void ping(Sample into) {
    SecondReadings.temperature(fast.begin(handle, into));
  }

  private void readFast(Sample into) {
    if (fastAsksAgain) {
      fastAsksAgain = false;
      fast.askAllAgain();
    }
    FastReadings.read(fast.begin(handle, into));
  }

  private void readSlow(Query gpu) {
    Sample into = gpu.sample();
    registerForXids();
    SlowReadings.read(gpu);
    minute.read(gpu);
    boolean wasInMigMode = inMigMode;
    inMigMode = into.get(Reading.MIG_ENABLED) == Constants.DEVICE_MIG_ENABLE;
    List<Extra> extra = wanted.get();
    int refusals = gpu.refusals();
    extras.read(gpu, extra);
    note(Parts.Kind.DCGM_FIELDS, gpu.refusals() != refusals);
    boolean profile = Profiler.offered(gpu);
    if (profile) {
      profiler.read(gpu, extra, into);
    }
    List<MigInstance> instances = inMigMode ? mig.read(gpu, extra, profile) : List.of();
    note(Parts.Kind.MIG_INSTANCES, inMigMode && mig.refused());
    List<NvLink> linkStates = links.read(gpu);
    note(Parts.Kind.NVLINKS, links.refused());
    List<GpuProcess> running = ask(Parts.Kind.PROCESSES, () -> processes.read(gpu));
    note(Parts.Kind.XID_EVENTS, registration.refused() || events.refused());
    into.setParts(new Parts(linkStates, instances, running, refused));

    if (++slowVisits % SLOW_VISITS_BETWEEN_RETRIES == 0 || inMigMode != wasInMigMode) {
      gpu.askAllAgain();
      links.askAllAgain();
      minute.askAllAgain();
      extras.askAllAgain();
      fastAsksAgain = true;
    }
  }

  /** Without the kernel log these are the only Xids, so a failure is tried again. */
  private void registerForXids() {
    if (!registration.ok() && !registration.unsupported()) {
      registration = events.register(background, handle);
    }
  }

  private <T extends @Nullable Object> T ask(Parts.Kind part, Supplier<T> questions) {
    int before = background.refusals();
    T answer = questions.get();
    note(part, background.refusals() != before);
    return answer;
  }

  private void note(Parts.Kind part, boolean wasRefused) {
    if (wasRefused) {
      refused.add(part);
    } else {
      refused.remove(part);
    }
  }

  void free() {
    profiler.free();
    mig.free();
  }
}
