package gpukeeper.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.KernelEvent.Kind;
import gpukeeper.gpu.PciAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.ValueSource;

class KernelMessagesTest {
  private static final PciAddress CARD = new PciAddress(0, 0x2a, 0, 0);
  private static final String XID = "NVRM: Xid (PCI:0000:2a:00): ";
  private static final Set<Kind> CARD_FAULTS =
      Set.of(Kind.OFF_THE_BUS, Kind.INIT_FAILED, Kind.POWER_CABLE);

  private static KernelEvent parse(String message) {
    return KernelMessages.parse(7, 9, message).orElseThrow();
  }

  @ParameterizedTest(name = "{0}")
  @CsvFileSource(resources = "/kernel-lines.tsv", delimiter = '\t', numLinesToSkip = 1)
  void everySampleGivesItsXidOrFault(String name, String messages, String xid, String verdict) {
    List<KernelEvent> events = new ArrayList<>();
    String log = "4,1,1,-;" + messages.replace(" ||| ", "\n4,1,1,-;") + "\n";
    new KmsgDecoder(record -> KernelMessages.parse(1, 1, record.message()).ifPresent(events::add))
        .accept(ByteBuffer.wrap(log.getBytes(UTF_8)));

    List<KernelEvent> xids = events.stream().filter(e -> e.kind() == Kind.XID).toList();
    if (!xid.equals("-")) {
      assertThat(xids).extracting(KernelEvent::number).containsOnly(Integer.parseInt(xid));
      assertThat(xids).extracting(KernelEvent::address).containsOnly(CARD);
      return;
    }
    assertThat(xids).isEmpty();
    assertThat(
            events.stream()
                .anyMatch(e -> CARD_FAULTS.contains(e.kind()) && CARD.equals(e.address())))
        .as(name)
        .isEqualTo(verdict.equals("failed"));
    if (verdict.equals("healthy")) {
      assertThat(events).allMatch(e -> e.kind() == Kind.OTHER);
    }
  }

  @ParameterizedTest(name = "{0}")
  @CsvFileSource(resources = "/host/kernel-spellings.tsv", delimiter = '\t', numLinesToSkip = 1)
  void everySpellingIsUnderstood(
      String message, Kind kind, String address, int number, long pid, String detail) {
    PciAddress device = address.equals("-") ? null : PciAddress.parse(address).orElseThrow();
    assertThat(parse(message))
        .isEqualTo(
            new KernelEvent(
                7, 9, kind, device, number, pid, detail.equals("-") ? "" : detail, message));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "nvidia 0000:2a:00.0: enabling device (0000 -> 0002)",
        "pcieport 0000:20:01.1: AER: enabled with IRQ 28",
        "pcieport 0000:20:01.1: DPC: error containment capabilities: Int Msg #0, RPExt+",
        "audit: comm=\"x\" NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus.",
        "usb 1-1: Product: NVRM: GPU 0000:2a:00.0: GPU has fallen off the bus."
      })
  void unrelatedLinesGiveNoEvent(String message) {
    assertThat(KernelMessages.parse(1, 1, message)).isEmpty();
  }

  @Test
  void aTaskNameAtTheStartOfAMessageIsNoFault() {
    assertThat(parse("NVRM: Xid (0:0)[79]: segfault at 0 ip 0").kind()).isEqualTo(Kind.OTHER);
  }

  @Provide
  Arbitrary<String> taskNames() {
    return Arbitraries.of(", ", ",", " ", "Fatal", "Nonfatal", "to 0x2", "\n", "name=", "é", "79")
        .list()
        .ofMaxSize(8)
        .map(parts -> String.join("", parts))
        .filter(name -> name.getBytes(UTF_8).length <= 15);
  }

  @Property(seed = "1")
  void aTaskNameChangesNothing(@ForAll("taskNames") String name) {
    for (String text :
        List.of(
            "RLW_SRC_TRACK Nonfatal XC1 i0 Link 06 (0x0408c8e2 0x00000004)",
            "NETIR Fatal XC0 i0 Link 04",
            "GPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)",
            "Ch 00000008",
            "")) {
      String message = XID + "145, pid=5, name=" + name + ", " + text;
      assertThat(parse(message))
          .isEqualTo(new KernelEvent(7, 9, Kind.XID, CARD, 145, 5, text, message));
    }
    assertThat(parse(XID + "31, name=" + name + ", Ch 00000010, intr 00000000. MMU Fault").detail())
        .isEqualTo("intr 00000000. MMU Fault");
  }

  @Provide
  Arbitrary<String> scraps() {
    return Arbitraries.of(
            XID,
            "NVRM: ",
            "GPU ",
            "0000:2a:ff.0",
            "99999999999999999999",
            "79",
            ", ",
            "pid=",
            "name=",
            "pcieport 0000:20:01.1: AER: ",
            "received: id=",
            "rm_init_adapter(",
            ") failed",
            "\n")
        .list()
        .ofMaxSize(7)
        .map(parts -> String.join("", parts));
  }

  @Property(seed = "1", tries = 2000)
  void anyMessageIsKeptWholeOrIgnored(@ForAll("scraps") String message) {
    assertThat(KernelMessages.parse(1, 1, message).map(KernelEvent::text).orElse(message))
        .isEqualTo(message);
  }
}
