package gpukeeper.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PciAddressTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "00000000:2A:00.0",
        "0000:2a:00.0",
        "0000:2a:00",
        "PCI:0000:2a:00",
        "pci@0000:2a:00.0",
        "2a:00.0",
        " 2A:00 "
      })
  void everyUsualSpellingIsTheSameAddress(String spelling) {
    assertThat(PciAddress.parse(spelling)).contains(new PciAddress(0, 0x2a, 0, 0));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "3", "2a:20.0", "2a:00.8", "0:0:0:0", "GPU-2a000000", "100:00.0"})
  void otherTextIsNoAddress(String text) {
    assertThat(PciAddress.parse(text)).isEmpty();
  }

  @Property(seed = "1")
  void bothSpellingsReadBack(
      @ForAll @LongRange(max = 0xffffffffL) long domain,
      @ForAll @IntRange(max = 255) int bus,
      @ForAll @IntRange(max = 31) int device,
      @ForAll @IntRange(max = 7) int function) {
    PciAddress address = new PciAddress(domain, bus, device, function);
    assertThat(PciAddress.parse(address.toString())).contains(address);
    assertThat(PciAddress.parse(address.nvmlSpelling())).contains(address);
  }
}
