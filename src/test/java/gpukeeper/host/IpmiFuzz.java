package gpukeeper.host;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.util.Program;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** What {@code ipmitool} prints, through sensors to faults. */
public final class IpmiFuzz {

  private IpmiFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String output = new String(input, UTF_8);
    ChassisHealth whole = read(0, output);
    whole.faults().forEach(fault -> assertOneLine(fault, 2000));
    assertThat(whole.faults().isEmpty() || whole.problem() == null).isTrue();
    ChassisHealth failed = read(1, output);
    assertThat(failed.faults()).isEqualTo(whole.faults());
    if (failed.faults().isEmpty()) {
      assertOneLine(Objects.requireNonNull(failed.problem(), "a failed run proves no health"), 600);
    }
  }

  private static ChassisHealth read(int exitCode, String output) {
    Program.Result result = new Program.Result(exitCode, output, output, false);
    return new Ipmi(() -> new Program.RawResult(result, new byte[0], List.of()), Duration.ZERO)
        .read();
  }
}
