package gpukeeper.source.nvml;

import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.DriverStatus.Cause;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.util.ChildJvm;
import gpukeeper.util.ChildJvm.End;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the cards that crash the library. The daemon has several calls under way at once, so its
 * own death blames nobody. Here a child asks one card at a time, and its exit status tells a crash
 * from a kill.
 */
public final class CrashProbe {
  public static final String TASK = "probe";

  /** Without persistence mode, init takes seconds for each card. */
  private static final Duration INIT = Duration.ofMinutes(2);

  private static final Duration VISIT = Duration.ofSeconds(15);

  /** Then it is the driver that hangs, and each further try would leave a process stuck in it. */
  private static final int MOST_HANGS = 2;

  /** What the child is told. */
  public record Request(@Nullable String library, List<Extra> extras, CrashingCards skip) {}

  private CrashProbe() {}

  /** The {@code known} cards, which are not asked, together with those that it finds. */
  static CrashingCards find(NvmlSource source, CrashingCards known) throws DriverException {
    CrashingCards crashing = known;
    CrashingCards skip = known;
    for (int hangs = 0; hangs < MOST_HANGS; ) {
      ChildJvm.Outcome outcome =
          ChildJvm.run(TASK, new Request(source.library(), source.wanted(), skip), INIT, VISIT);
      String step = outcome.step();
      if (step == null && outcome.end() == End.CRASHED) {
        throw nodesCrash("as it starts");
      }
      if (step == null || outcome.end() == End.ANSWERED || outcome.end() == End.FAILED) {
        break;
      }
      String[] place = step.split(" of ", 2);
      int index = Integer.parseInt(place[0]);
      int cards = Integer.parseInt(place[1]);
      skip = with(skip, index, cards);
      if (outcome.end() == End.HUNG) {
        hangs++;
        continue;
      }
      crashing = with(crashing, index, cards);
      if (cards > 1 && crashing.indices().size() == cards) {
        throw nodesCrash("for every GPU");
      }
    }
    return crashing;
  }

  private static CrashingCards with(CrashingCards before, int index, int cards) {
    Set<Integer> indices = new HashSet<>(before.indicesAmong(cards));
    indices.add(index);
    return new CrashingCards(indices, cards);
  }

  public static DriverException nodesCrash(String when) {
    return new DriverException(
        Cause.CRASH,
        "The NVML library crashes " + when + ". Reboot, or install the NVIDIA driver again.");
  }

  /** For the child. Returns whether the driver could be used. */
  public static boolean serve(Request request) {
    NvmlSource source = new NvmlSource(request.library == null ? null : Path.of(request.library));
    source.want(Set.copyOf(request.extras));
    GpuSource.Session session;
    try {
      session = source.open();
    } catch (DriverException toldByTheParentsOwnTry) {
      return false;
    }
    session.awaitXid(Duration.ZERO);
    List<GpuSource.Device> devices = session.devices();
    for (int index = 0; index < devices.size(); index++) {
      if (!request.skip.indicesAmong(devices.size()).contains(index)) {
        visit(devices.get(index), index + " of " + devices.size());
      }
    }
    return true;
  }

  /** Every kind of visit that the lanes make. Rates take two slow ones. */
  private static void visit(GpuSource.Device device, String step) {
    Sample sample = new Sample();
    ChildJvm.step(step);
    if (device.identify(sample) == null) {
      return;
    }
    for (Tier tier : List.of(Tier.FAST, Tier.SECOND, Tier.SLOW, Tier.SLOW)) {
      ChildJvm.step(step);
      device.read(tier, sample);
    }
    device.readPower(sample);
    device.ping(sample);
    device.readProcessLoads(sample);
  }
}
