package gpukeeper.scheduler.slurm;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Verdicts and configurations for the tests. Card N is GPU-N. */
public final class Cards {
  private static final List<String> FENCES =
      List.of("quarantined", "repeat-offender", "fenced-with-peer");

  private Cards() {}

  /** Card N at index and minor N, with these findings. */
  public static GpuVerdict card(int number, String... codes) {
    return card(number, number, number, codes);
  }

  public static GpuVerdict card(
      int number, @Nullable Integer index, @Nullable Integer minor, String... codes) {
    List<Cause> causes = Stream.of(codes).map(Cards::cause).toList();
    Health health = causes.stream().map(Cause::health).reduce(Health.HEALTHY, Health::worse);
    return new GpuVerdict(
        new GpuRef(
            "GPU-" + number,
            index,
            PciAddress.parse("0000:%02x:00.0".formatted(number + 1)).orElseThrow(),
            minor,
            List.of()),
        health,
        health == Health.FAILED || Stream.of(codes).anyMatch(FENCES::contains),
        List.of(codes).contains("quarantined"),
        causes);
  }

  public static Cause cause(String code) {
    Rule rule = Rules.DEFAULTS.get(code);
    Health health =
        FENCES.contains(code)
            ? Health.HEALTHY
            : code.equals("unknown") ? Health.UNKNOWN : rule.health();
    return new Cause(code, health, rule.remedy(), code);
  }

  public static List<GpuVerdict> healthy(int count) {
    return IntStream.range(0, count).mapToObj(number -> card(number)).toList();
  }

  /** A gres.conf that lists these minors as GPUs, and those under another name. */
  public static GresConf conf(List<Integer> gpus, Integer... renamed) {
    return new GresConf(
        "",
        Map.of("a100", gpus.size()),
        Stream.concat(
                gpus.stream().map(n -> new GresConf.Device("gpu", "a100", "/dev/nvidia" + n)),
                Stream.of(renamed).map(n -> new GresConf.Device("fenced", "", "/dev/nvidia" + n)))
            .toList());
  }
}
