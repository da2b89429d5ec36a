package gpukeeper.scheduler.htcondor.discovery;

import static gpukeeper.scheduler.htcondor.discovery.Sharing.Order.BREADTH;
import static gpukeeper.scheduler.htcondor.discovery.Sharing.Order.DEPTH;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SharingTest {
  private static final String MIXED =
      """
      DetectedGPUs="%s"
      Common=[ DeviceName="odd \\" GlobalMemoryMb=10; "; GlobalMemoryMb=%s; ]
      # GlobalMemoryMb=10
      CUDA1=[ id="CUDA1"; DeviceMemoryMb=10; GlobalMemoryMb=%2$s]
      CUDA0GlobalMemoryMb=%2$s
      """;

  @Property(seed = "1")
  void onlyTheIdsAndTheMemoryChange(@ForAll @IntRange(max = 500_000) int megabytes)
      throws Sharing.Refusal {
    String output = MIXED.formatted("A, B", megabytes);
    assertThat(new Sharing(2, BREADTH, false).rewrite(output))
        .isEqualTo(MIXED.formatted("A, B, A, B", megabytes));
    assertThat(new Sharing(3, DEPTH, true).rewrite(output))
        .isEqualTo(MIXED.formatted("A, A, A, B, B, B", megabytes / 3));
  }

  @Property(seed = "1")
  void eachIdIsInItsPlacesAndOtherBytesStay(
      @ForAll @Size(min = 1, max = 12) Set<@IntRange(max = 99) Integer> numbers,
      @ForAll @IntRange(min = 1, max = 9) int copies,
      @ForAll Sharing.Order order,
      @ForAll @CharRange(from = 0, to = 255) String noise)
      throws Sharing.Refusal {
    List<String> ids = numbers.stream().map(number -> "MIG-GPU-" + number + "/1/0").toList();
    List<String> shares =
        IntStream.range(0, copies * ids.size())
            .mapToObj(place -> ids.get(order == DEPTH ? place / copies : place % ids.size()))
            .toList();
    String before = noise + "\nDetectedGPUs=\"";
    String after = "\"\r\n" + noise;
    assertThat(new Sharing(copies, order, true).rewrite(before + String.join(", ", ids) + after))
        .isEqualTo(before + String.join(", ", shares) + after);
  }

  @Test
  void noGpusStayNone() throws Sharing.Refusal {
    for (String none : List.of("DetectedGPUs=0\n", "DetectedGPUs=\"\"\n")) {
      assertThat(new Sharing(4, DEPTH, true).rewrite(none)).isEqualTo(none);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                         | 0 DetectedGPUs lines
          DetectedGPUs="CUDA0, CU    | 0 DetectedGPUs lines
          DetectedGPUs=2             | a count of GPUs
          DetectedGPUs="A, B, A, B"  | Remove its -repeat
          """)
  void whatWouldBeAGuessIsRefused(String output, String message) {
    assertThatThrownBy(() -> new Sharing(2, BREADTH, false).rewrite(output))
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource({
    "10.0.9, true",
    "23.0.20, true",
    "23.7.2, true",
    "23.8.1, false",
    "$CondorVersion: 23.10.1 2024-10-03 $, false",
    "24.0.1, true"
  })
  void someVersionsCollapseDuplicates(String version, boolean honoured) {
    assertThat(Sharing.honoursDuplicateIds(version)).isEqualTo(honoured);
  }
}
