package gpukeeper.installation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.util.Failure;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GpuArgumentTest {
  private static final List<GpuRef> CARDS =
      List.of(
          card("GPU-1ab45678-aaaa", 0, 0x2a),
          card("GPU-1ab49999-bbbb", 1, 0x3a),
          card("PCI-0000:4a:00.0", null, 0x4a));

  private static GpuRef card(String id, @Nullable Integer index, int bus) {
    return new GpuRef(id, index, new PciAddress(0, bus, 0, 0), null, List.of());
  }

  @ParameterizedTest
  @CsvSource({
    "0, 0",
    "1, 1",
    "GPU-1ab45678-aaaa, 0",
    "gpu-1AB49, 1",
    "1ab45, 0",
    "00000000:3A:00.0, 1",
    "3a:00, 1",
    "PCI-0000:4a:00.0, 2"
  })
  void everySpellingNamesItsCard(String argument, int card) {
    assertThat(GpuArgument.theOne(argument, CARDS)).isEqualTo(CARDS.get(card));
  }

  @Test
  void anAmbiguousStartListsOnlyItsCandidates() {
    assertThatThrownBy(() -> GpuArgument.theOne("1ab4", CARDS))
        .hasMessageContainingAll("ambiguous", "GPU-1ab45678", "GPU-1ab49999")
        .hasMessageNotContaining("4a:00");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "GPU-", "2", "-1", "99999999999", "5a:00.0"})
  void anUnknownOneListsThemAll(String argument) {
    assertThatThrownBy(() -> GpuArgument.theOne(argument, CARDS))
        .hasMessageContainingAll("No GPU matches", "GPU-1ab45678", "4a:00");
  }

  @Property(seed = "1")
  void anyOtherTextIsAUsageErrorOfPrintableLines(@ForAll String text) {
    assertThatThrownBy(() -> GpuArgument.theOne("z" + text, CARDS))
        .isInstanceOfSatisfying(
            Failure.class,
            failure -> {
              assertThat(failure.status).isEqualTo(Failure.USAGE);
              assertThat(String.valueOf(failure.getMessage()).lines())
                  .hasSize(4)
                  .noneMatch(line -> line.chars().anyMatch(Character::isISOControl));
            });
  }
}
