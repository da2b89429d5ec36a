package gpukeeper.scheduler.htcondor.discovery;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.IntStream;

/** What {@code condor_gpu_discovery} prints. */
public final class DiscoveryFuzz {

  private DiscoveryFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) throws Sharing.Refusal {
    String output = new String(input, ISO_8859_1);
    String shared;
    try {
      shared = new Sharing(3, Sharing.Order.BREADTH, false).rewrite(output);
    } catch (Sharing.Refusal refusal) {
      assertOneLine(refusal.getMessage(), 200);
      return;
    }
    assertThat(new Sharing(1, Sharing.Order.DEPTH, true).rewrite(output)).isEqualTo(output);
    assertThat(shared.length()).isLessThanOrEqualTo(5 * output.length());
    String[] before = output.split("\n", -1);
    String[] after = shared.split("\n", -1);
    assertThat(after).hasSameSizeAs(before);
    assertThat(
            IntStream.range(0, before.length).filter(at -> !before[at].equals(after[at])).count())
        .as("changed lines")
        .isLessThanOrEqualTo(1);
    String divided = new Sharing(3, Sharing.Order.BREADTH, true).rewrite(output);
    assertThat(withoutDigits(divided)).isEqualTo(withoutDigits(shared));
    if (!shared.equals(output)) {
      assertThatThrownBy(() -> new Sharing(2, Sharing.Order.DEPTH, false).rewrite(shared))
          .as("sharing twice")
          .isInstanceOf(Sharing.Refusal.class);
    }
  }

  private static String withoutDigits(String text) {
    return text.replaceAll("\\d+", "");
  }
}
