package gpukeeper.scheduler.htcondor.doctor;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.GpuIds;
import gpukeeper.scheduler.htcondor.usage.SlotsFile;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Ads and configuration as HTCondor's programs print them, and the file of slots made of them. */
public final class CondorAdsFuzz {
  private static final String MIG = "MIG-c2223300-4445-5667-899a-abbccddeeff0";
  private static final String SPLIT_CARD = "GPU-a0223334-4445-5667-899a-abbccddeeff0";
  private static final String NAMELESS_CARD = "PCI-0000:42:00.0";
  private static final List<GpuRef> CARDS =
      List.of(
          new GpuRef(SPLIT_CARD, null, new PciAddress(0, 0x40, 0, 0), null, List.of(MIG)),
          new GpuRef(NAMELESS_CARD, null, new PciAddress(0, 0x42, 0, 0), null, List.of()));

  private CondorAdsFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String text = new String(input, UTF_8);
    checkAds(text);
    checkIds(text);
    SlotsFile slots = SlotsFile.parse("gpukeeper-slots 1\n" + text);
    slots.claims().forEach(claim -> assertThat(claim.gpus()).doesNotHaveDuplicates());
    assertOneLine(Objects.requireNonNullElse(slots.error(), ""), 500);
  }

  private static void checkAds(String text) {
    for (ClassAd ad : ClassAd.all(text)) {
      for (String name : ad.names(".*")) {
        assertThat(new ClassAd(name + " = " + ad.raw(name)).raw(name)).isEqualTo(ad.raw(name));
        assertThat(Double.isNaN(ad.number(name))).isNotEqualTo(ad.hasNumber(name));
      }
    }
    assertThat(ClassAd.knobs(text, "STARTD").names(".*").size())
        .isGreaterThanOrEqualTo(new ClassAd(text).names(".*").size());
  }

  private static void checkIds(String text) {
    GpuIds ids = new GpuIds(CARDS, ClassAd.all(text));
    for (String id : ids.detected()) {
      ids.migOf(id).ifPresent(mig -> assertThat(ids.cardOf(id)).contains(SPLIT_CARD));
      ids.uuidOf(id).ifPresent(uuid -> assertThat(GpuIds.isUuid(uuid)).isTrue());
    }
    assertThat(Collections.disjoint(Set.copyOf(ids.idsOf(SPLIT_CARD)), ids.idsOf(NAMELESS_CARD)))
        .isTrue();
    // A job's owner chooses some of the strings in an ad, and only a newline ends one.
    String oneAttribute = "JobBatchName = \"" + text.replace('\n', '\u2028') + "\"";
    assertThat(new GpuIds(CARDS, ClassAd.all(oneAttribute)).detected()).isEmpty();
  }
}
