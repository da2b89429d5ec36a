package gpukeeper.scheduler.slurm;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** Slurm's lists of names. */
public final class HostListFuzz {

  private HostListFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String list = new String(input, UTF_8);
    List<String> names;
    try {
      names = HostList.expand(list);
    } catch (IllegalArgumentException refusal) {
      assertThat(refusal).isExactlyInstanceOf(IllegalArgumentException.class);
      assertOneLine(refusal.getMessage(), 200);
      return;
    }
    assertThat(names.stream().mapToLong(String::length).sum()).isLessThanOrEqualTo(4 << 20);
    assertThat(HostList.expand(String.join(",", names))).isEqualTo(names);
  }
}
