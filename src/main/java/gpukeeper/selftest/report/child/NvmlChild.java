package gpukeeper.selftest.report.child;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuSource.Device;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.source.nvml.TracedNvml;
import gpukeeper.util.Text;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The process that reads NVML, with the daemon's own code. */
public final class NvmlChild implements Protocol.Server, TracedNvml.Listener {
  /** The visits that the daemon pays a card. */
  public static final List<Tier> TIERS = List.of(Tier.FAST, Tier.SECOND, Tier.SLOW);

  /** The answer to {@code open}. */
  public record Driver(String version, int gpus) {}

  /**
   * The answer to {@code calls}: all since the start.
   *
   * @param visits by tier
   */
  public record Calls(
      Map<String, CallStats> calls,
      Map<String, CallStats> visits,
      List<String> missing,
      List<String> uncalled) {}

  private final @Nullable Path library;
  private final Map<String, CallStats> calls = new TreeMap<>();
  private final Map<String, CallStats> visits = new TreeMap<>();
  private final Map<Integer, GpuIdentity> identities = new HashMap<>();
  private @Nullable TracedNvml nvml;
  private List<String> avoided = List.of();
  private boolean tracing = true;
  private long nanosInCalls;

  private NvmlChild(@Nullable Path library) {
    this.library = library;
  }

  /** Takes the library's path, if it is not to be searched for. */
  public static void main(String[] arguments) throws InterruptedException {
    Protocol.serve(new NvmlChild(arguments.length == 0 ? null : Path.of(arguments[0])));
  }

  /** Each request is a verb, the calls to avoid (joined by ";"), and the verb's arguments. */
  @Override
  public Object answer(List<String> request) throws DriverException {
    avoided = List.of(request.get(1).split(";", -1));
    tracing = !request.get(0).equals("watch");
    List<String> words = request.subList(2, request.size());
    return switch (request.get(0)) {
      case "open" -> open(Boolean.parseBoolean(words.get(0)));
      case "read" -> read(Integer.parseInt(words.get(0)), words.subList(1, words.size()));
      case "glance" -> glance(Integer.parseInt(words.get(0)));
      case "others" -> tryOthers(Integer.parseInt(words.get(0)));
      case "calls" -> new Calls(calls, visits, nvml().missing(), nvml().uncalled());
      case "watch" ->
          watch(
              Integer.parseInt(words.get(0)),
              Tier.valueOf(words.get(1)),
              Duration.parse(words.get(2)),
              Boolean.parseBoolean(words.get(3)));
      default -> throw new IllegalArgumentException("No such request: " + request);
    };
  }

  private Driver open(boolean asNobody) throws DriverException {
    if (asNobody) {
      Nobody.become();
    }
    nvml = new TracedNvml(library, this);
    return new Driver(nvml().session().driverVersion(), nvml().session().devices().size());
  }

  /** A kind and a number, joined by ":". */
  private static Extra extra(String word) {
    String[] parts = word.split(":", -1);
    return new Extra(Extra.Kind.valueOf(parts[0]), Integer.parseInt(parts[1]));
  }

  private GpuView read(int index, List<String> extras) throws DriverException {
    nvml().want(extras.stream().map(NvmlChild::extra).toList());
    Device device = device(index);
    Sample sample = new Sample();
    for (Tier tier : TIERS) {
      nanosInCalls = 0;
      device.read(tier, sample);
      visits.merge(
          Text.word(tier), CallStats.once(nanosInCalls, List.of(), List.of()), CallStats::plus);
    }
    nvml().want(List.of());
    return view(index, sample, sample.parts().processes());
  }

  /** Enough to see who uses the card. Unlike the slow tier, it starts no profiling counters. */
  private GpuView glance(int index) throws DriverException {
    Sample sample = new Sample();
    device(index).read(Tier.FAST, sample);
    return view(index, sample, device(index).readProcessLoads(sample));
  }

  private GpuView tryOthers(int index) throws DriverException {
    GpuView view = glance(index);
    nvml().session().awaitXid(Duration.ZERO);
    nvml().tryOtherGetters(index);
    return view;
  }

  private SensorWatch.Result watch(int index, Tier tier, Duration length, boolean gently)
      throws DriverException {
    Device device = device(index);
    Sample sample = new Sample();
    return SensorWatch.watch(
        () -> {
          sample.clear();
          device.read(tier, sample);
          Map<String, Double> values = present(sample);
          // The power that most tools show, to set beside ours.
          double usage = tier == Tier.FAST ? nvml().powerUsage(index) : Double.NaN;
          if (!Double.isNaN(usage)) {
            values.put("nvmlDeviceGetPowerUsage", usage);
          }
          return values;
        },
        length,
        gently);
  }

  private Device device(int index) throws DriverException {
    Device device = nvml().session().devices().get(index);
    if (!identities.containsKey(index)) {
      Sample sample = new Sample();
      GpuIdentity identity = device.identify(sample);
      if (identity == null) {
        throw new DriverException(
            Arrays.stream(Answer.values())
                .filter(sample::saw)
                .map(answer -> sample.callThatSaid(answer) + " answered " + Text.word(answer))
                .collect(Collectors.joining(", ", "It cannot be opened: ", ".")));
      }
      identities.put(index, identity);
    }
    return device;
  }

  private GpuView view(int index, Sample sample, @Nullable List<GpuProcess> processes) {
    Parts parts = sample.parts();
    return new GpuView(
        index,
        System.nanoTime() / 1e9,
        Objects.requireNonNull(identities.get(index)),
        present(sample),
        parts.links(),
        parts.instances().stream().map(NvmlChild::mig).toList(),
        processes == null ? null : processes.stream().map(GpuProcess::pid).toList(),
        processes == null || processes.isEmpty()
            ? null
            : known(processes.stream().mapToDouble(GpuProcess::memoryBytes).sum()));
  }

  private static GpuView.Mig mig(MigInstance instance) {
    return new GpuView.Mig(
        instance.uuid(),
        known(instance.readings().get(Reading.MEMORY_USED)),
        known(instance.readings().get(Reading.MEMORY_TOTAL)));
  }

  private static @Nullable Double known(double value) {
    return Double.isNaN(value) ? null : value;
  }

  private static Map<String, Double> present(Sample sample) {
    Map<String, Double> values = new TreeMap<>(sample.readings().byField());
    for (Map.Entry<Extra, Object> extra : sample.extras().entrySet()) {
      if (extra.getValue() instanceof Double number) {
        values.put(GpuView.key(extra.getKey()), number);
      }
    }
    return values;
  }

  private TracedNvml nvml() {
    return Objects.requireNonNull(nvml, "`open` comes first");
  }

  @Override
  public boolean entering(String call) {
    if (avoided.contains(call)) {
      return false;
    }
    if (tracing) {
      Protocol.say(Protocol.CALLING, call);
    }
    return true;
  }

  @Override
  public void returned(String call, long nanos, List<String> codes, List<String> errors) {
    if (tracing) {
      nanosInCalls += nanos;
      calls.merge(call, CallStats.once(nanos, codes, errors), CallStats::plus);
    }
  }
}
