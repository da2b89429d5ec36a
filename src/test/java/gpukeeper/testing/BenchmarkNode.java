package gpukeeper.testing;

import java.nio.file.Path;

/** Lays out the node that {@code src/test/bench/footprint} measures, in the given folder. */
public final class BenchmarkNode {
  private BenchmarkNode() {}

  /** Eight busy cards with 18 NVLinks each, the most series that a common node has. */
  public static void main(String[] arguments) {
    Path folder = Path.of(arguments[0]);
    FakeHost host = new FakeHost(folder.resolve("host"));
    for (StandInGpu gpu : StandIn.withGpus(folder, 8).switched().gpus()) {
      gpu.watts(412.345).utilization(93).memoryUsedMib(61_000).gpm(1, 91.3).gpm(2, 84.7);
      gpu.runs(4100 + gpu.place).memoryMib(61_000).smPercent(93);
      host.addGpu(gpu.address());
    }
  }
}
