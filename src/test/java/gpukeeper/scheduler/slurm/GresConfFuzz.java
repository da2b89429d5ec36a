package gpukeeper.scheduler.slurm;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** One text as both {@code slurm.conf} and {@code gres.conf}. No include is followed. */
public final class GresConfFuzz {

  private GresConfFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    List<Map<String, String>> lines =
        ConfFile.statements(new String(input, UTF_8)).stream().map(ConfFile::pairs).toList();
    GresConf conf;
    try {
      conf = GresConf.of(lines, lines, "n07");
    } catch (IllegalArgumentException refusal) {
      assertThat(refusal).isExactlyInstanceOf(IllegalArgumentException.class);
      assertOneLine(refusal.getMessage(), 200);
      return;
    }
    assertThat(conf.count()).isNotNegative();
    assertThat(conf.devices().size()).isLessThanOrEqualTo(4096);
    Set<String> files =
        conf.devices().stream().map(GresConf.Device::file).collect(Collectors.toSet());
    assertThat(files.containsAll(conf.gpuFiles())).isTrue();
    if (!conf.counts().isEmpty()) {
      assertThat(conf.gpuFiles().size()).isLessThanOrEqualTo(conf.count());
    }
  }
}
