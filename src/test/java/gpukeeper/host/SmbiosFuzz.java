package gpukeeper.host;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.PciAddress;

/** The firmware's record of a slot. */
public final class SmbiosFuzz {

  private SmbiosFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    SmbiosSlot.parse(input)
        .ifPresent(
            slot -> {
              assertOneLine(slot.name(), 64);
              assertThat(slot.name()).isNotEmpty();
              assertThat(slot.addresses().size()).isLessThanOrEqualTo(48);
              slot.addresses()
                  .forEach(at -> assertThat(PciAddress.parse(at.toString())).contains(at));
            });
  }
}
