package gpukeeper.selftest.report;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.selftest.report.child.GpuView;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Views of one card, made by hand. */
public final class Views {
  public static final String UUID = "GPU-0a";

  private Views() {}

  public static GpuView of(Map<Reading, Double> readings, @Nullable List<Long> pids) {
    return of(0, readings, List.of(), pids);
  }

  public static GpuView of(
      double seconds,
      Map<Reading, Double> readings,
      List<NvLink> links,
      @Nullable List<Long> pids) {
    GpuIdentity identity =
        new GpuIdentity(
            UUID, new PciAddress(0, 0x2a, 0, 0), "Card", "17", null, "1.2", 3, null, null);
    Map<String, Double> byField =
        readings.entrySet().stream()
            .collect(Collectors.toMap(e -> e.getKey().field(), Map.Entry::getValue));
    return new GpuView(0, seconds, identity, byField, links, List.of(), pids, null);
  }
}
