package gpukeeper.source.nvml;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.Extra;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The daemon's binding, with a listener at every call. For one thread. */
public final class TracedNvml {
  /** Larger than any result of a getter that is asked for no list entries. */
  private static final int RESULT_SIZE = 1 << 16;

  /** These have no number 0, and no call of their own. */
  private static final Set<Extra.Kind> BY_ID =
      EnumSet.of(Extra.Kind.FIELD, Extra.Kind.LINKS_FIELD, Extra.Kind.GPM);

  /** A call is named by its symbol, and a call for fields by their ids too. */
  public interface Listener {
    /** False leaves the call out, as if the library lacked it. */
    boolean entering(String call);

    /** {@code errors} are those of the return codes that a sound card does not give. */
    void returned(String call, long nanos, List<String> codes, List<String> errors);
  }

  private final Set<Call> called = EnumSet.noneOf(Call.class);
  private final Memory results = new Memory(4L * RESULT_SIZE);
  private final Nvml nvml;
  private final NvmlSession session;
  private List<Extra> wanted = List.of();

  /** Takes hold of the driver. Searches for the library if none is named. */
  public TracedNvml(@Nullable Path library, Listener listener) throws DriverException {
    nvml = new Traced(LibraryFile.load(library), listener);
    session = new NvmlSession(nvml, () -> wanted);
  }

  public GpuSource.Session session() {
    return session;
  }

  /** Each slow visit also brings these. Members of one struct must follow each other. */
  public void want(List<Extra> extras) {
    wanted = extras;
  }

  /** What {@code nvmlDeviceGetPowerUsage} says, in watts, or NaN. */
  public double powerUsage(int index) {
    results.setInt(0, -1);
    boolean ok = nvml.call(Call.POWER_USAGE, handle(index), result(0), 0, 0, 0).ok();
    return ok && results.getInt(0) >= 0 ? results.getInt(0) / 1000.0 : Double.NaN;
  }

  /** Also makes the calls that only read and that no visit makes by default, such as fall-backs. */
  public void tryOtherGetters(int index) {
    wanted =
        Arrays.stream(Extra.Kind.values())
            .filter(kind -> !BY_ID.contains(kind))
            .map(kind -> new Extra(kind, 0))
            .toList();
    session.devices().get(index).read(Tier.SLOW, new Sample());
    wanted = List.of();

    long device = handle(index);
    for (Call call : Call.values()) {
      List<String> types = call.parameters();
      if (!called.contains(call)
          && call.symbol().startsWith("nvmlDeviceGet")
          && types.indexOf("nvmlDevice_t") == 0) {
        results.clear();
        long[] values = new long[5];
        for (int i = 1; i < types.size(); i++) {
          values[i] = types.get(i).endsWith("*") ? result(i - 1) : 0;
        }
        nvml.call(call, device, values[1], values[2], values[3], values[4]);
      }
    }
    if (nvml.call(Call.PCI_INFO, device, result(0), 0, 0, 0).ok()) {
      nvml.call(Call.DRAIN_STATE, result(0), result(1), 0, 0, 0);
    }
  }

  /** The binding's symbols that this library does not have. */
  public List<String> missing() {
    return Arrays.stream(Call.values()).filter(call -> !nvml.has(call)).map(Call::symbol).toList();
  }

  /** The binding's symbols that the library has, and that were never called. */
  public List<String> uncalled() {
    return Arrays.stream(Call.values())
        .filter(call -> nvml.has(call) && !called.contains(call))
        .map(Call::symbol)
        .toList();
  }

  private long handle(int index) {
    return ((NvmlDevice) session.devices().get(index)).handle();
  }

  private long result(int number) {
    return Pointer.nativeValue(results) + (long) number * RESULT_SIZE;
  }

  private final class Traced extends Nvml {
    private final Listener listener;

    Traced(LibraryFile file, Listener listener) {
      super(file, new CallTallies());
      this.listener = listener;
    }

    @Override
    ReturnCode call(Call call, long first, long second, long third, long fourth, long fifth) {
      int fields = call == Call.FIELD_VALUES ? (int) second : 0;
      String name = call.symbol() + (fields == 0 ? "" : ids(third, fields));
      called.add(call);
      if (!has(call) || !listener.entering(name)) {
        return ReturnCode.FUNCTION_NOT_FOUND;
      }
      long start = System.nanoTime();
      ReturnCode code = super.call(call, first, second, third, fourth, fifth);
      long nanos = System.nanoTime() - start;

      Map<String, ReturnCode> codes =
          code.ok() && fields > 0 ? ofEntries(third, fields) : Map.of(code.name(), code);
      boolean waitedInVain = call == Call.EVENTS_WAIT && code == ReturnCode.TIMEOUT;
      listener.returned(
          name,
          nanos,
          List.copyOf(codes.keySet()),
          codes.entrySet().stream()
              .filter(each -> each.getValue().isError() && !waitedInVain)
              .map(Map.Entry::getKey)
              .toList());
      return code;
    }

    /** A field that failed is named after its code. */
    private static Map<String, ReturnCode> ofEntries(long entries, int count) {
      int[] ids = members(entries, count, Layout.Field.FIELD_ID).toArray();
      int[] results = members(entries, count, Layout.Field.NVML_RETURN).toArray();
      Map<String, ReturnCode> codes = new TreeMap<>();
      for (int i = 0; i < count; i++) {
        ReturnCode code = ReturnCode.of(results[i]);
        codes.put(code.name() + (code.ok() ? "" : "(" + ids[i] + ")"), code);
      }
      return codes;
    }

    private static String ids(long entries, int count) {
      return members(entries, count, Layout.Field.FIELD_ID)
          .distinct()
          .mapToObj(Integer::toString)
          .collect(Collectors.joining(",", "(", ")"));
    }

    private static IntStream members(long entries, int count, int offset) {
      Pointer first = new Pointer(entries);
      return IntStream.range(0, count)
          .map(i -> first.getInt((long) i * Layout.Field.SIZE + offset));
    }
  }
}
