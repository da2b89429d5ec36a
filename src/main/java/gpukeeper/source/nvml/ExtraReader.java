package gpukeeper.source.nvml;

import gpukeeper.gpu.Extra;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** One card's extras, each at its own pace. The {@link Profiler} reads those of GPM. */
final class ExtraReader {
  /** The first branch whose field ids are all those of the header. */
  private static final int SETTLED_IDS = 590;

  /** They moved at some point of branch 580. Real cards have them in place with 580.178. */
  private static final Pattern SETTLED_EARLY =
      Pattern.compile("580\\.(17[89]|1[89]\\d|[2-9]\\d\\d)\\b.*");

  private record Count(double bytes, long nanos) {}

  private final boolean idsAreSettled;
  private final Map<Extra, Object> known = new HashMap<>();
  private Map<Extra, Count> counts = Map.of();

  ExtraReader(String driverVersion) {
    // No answer tells which meaning a field id has, so here the version must.
    String branch = driverVersion.split("\\.", -1)[0];
    idsAreSettled =
        (branch.matches("\\d{3,4}") && Integer.parseInt(branch) >= SETTLED_IDS)
            || SETTLED_EARLY.matcher(driverVersion).matches();
  }

  void askAllAgain() {
    known.keySet().removeIf(extra -> extra.kind().pace() == Extra.Pace.MINUTE);
  }

  /** Members of one struct must follow each other in {@code wanted}. */
  void read(Query gpu, List<Extra> wanted) {
    ExtraCalls calls = new ExtraCalls(gpu);
    for (Extra extra : wanted) {
      if (extra.kind() != Extra.Kind.GPM) {
        gpu.sample().set(extra, known.containsKey(extra) ? known.get(extra) : calls.read(extra));
      }
    }
    readFields(gpu, wanted.stream().filter(extra -> fieldId(extra) > 0).toList());
    known.putAll(gpu.sample().extras());
    known.keySet().removeIf(extra -> extra.kind().pace() == Extra.Pace.VISIT);
  }

  private void readFields(Query gpu, List<Extra> wanted) {
    Fields fields = gpu.fields();
    wanted.forEach(extra -> fields.add(fieldId(extra), scope(extra)));
    fields.ask(gpu);
    long nanos = System.nanoTime();
    Map<Extra, Count> now = new HashMap<>();
    for (Extra extra : wanted) {
      double value = fields.get(gpu, fieldId(extra), scope(extra));
      if (extra.kind() == Extra.Kind.LINK_SENT || extra.kind() == Extra.Kind.LINK_RECEIVED) {
        Count before = counts.getOrDefault(extra, new Count(Double.NaN, nanos));
        now.put(extra, new Count(value * 1024, nanos));
        value = (value * 1024 - before.bytes) * 1e9 / (nanos - before.nanos);
      }
      gpu.sample().set(extra, value);
    }
    counts = now;
  }

  /** 0 if it is no field, or none that this driver can be asked for. */
  private int fieldId(Extra extra) {
    return switch (extra.kind()) {
      case FIELD, LINKS_FIELD ->
          extra.number() < Constants.FI_PWR_SMOOTHING_ENABLED || idsAreSettled ? extra.number() : 0;
      case LINK_SENT -> Constants.FI_DEV_NVLINK_THROUGHPUT_DATA_TX;
      case LINK_RECEIVED -> Constants.FI_DEV_NVLINK_THROUGHPUT_DATA_RX;
      default -> 0;
    };
  }

  private static int scope(Extra extra) {
    return switch (extra.kind()) {
      case FIELD -> 0;
      case LINKS_FIELD -> Fields.ALL_LINKS;
      default -> extra.number();
    };
  }
}
