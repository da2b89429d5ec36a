package gpukeeper.selftest.report.smi;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Reading;
import gpukeeper.selftest.report.Views;
import gpukeeper.testing.Nodes;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class SmiOutputTest {
  private final SmiOutput smi = new SmiOutput();

  @Test
  void theTreeGivesEachValueItsPathAndItsCard() {
    smi.readTree(
        """
        Attached GPUs : 2
        GPU 00000000:2A:00.0
            Product Name       : One : Two
            GPU UUID           : GPU-0a
            PCI
                Link
                    Max        : 16x
                Tx Throughput  : 3 KB/s
            Processes
                Process ID     : 7
                    Used GPU Memory : 5 MiB
                Process ID     : 8
                    Used GPU Memory : 6 MiB

        GPU 00000000:3A:00.0
            GPU UUID           : GPU-0b
            Processes          : None
        """);
    assertThat(smi.uuids()).containsExactlyInAnyOrder("GPU-0a", "GPU-0b");
    assertThat(smi.texts("GPU-0a", "Product Name")).containsExactly("One : Two");
    assertThat(smi.texts("GPU-0a", "pci/tx throughput")).containsExactly("3 KB/s");
    assertThat(smi.texts("GPU-0a", "Processes/Process ID/Used GPU Memory"))
        .containsExactly("5 MiB", "6 MiB");
    assertThat(smi.texts("GPU-0b", "PCI/Tx Throughput")).isEmpty();
  }

  @Test
  void theCsvSkipsComplaintsAndTheMonitorKeepsEachCardsLastRow() {
    smi.readCsv(
        List.of("uuid", "index", "fabric.state"),
        "A card is lost, so reboot, please\nGPU-0a, 1, state  Completed\nGPU-0b, 0\n");
    smi.readMonitor(
        """
        # gpu   sm  smutil   dram
        # Idx    %   GPM:%  GPM:%
            1    9       -      -
            0    9      11     12
            1    9      71      -
        """);
    assertThat(smi.uuids()).containsExactly("GPU-0a");
    assertThat(smi.texts("GPU-0a", "fabric.state")).containsExactly("Completed");
    assertThat(smi.texts("GPU-0a", "dmon/smutil")).containsExactly("71 %");
    assertThat(smi.texts("GPU-0a", "dmon/dram")).containsExactly("-");
  }

  @Test
  void unitsBecomeOursAndAnUnknownOneIsNoNumber() {
    Map.of(
            "69.5 W",
            69.5,
            "2 MiB",
            2097152.0,
            "345 MHz",
            3.45e8,
            "50 %",
            0.5,
            "P8",
            8.0,
            "16x",
            16.0,
            "0x0000000000000104",
            260.0,
            "-2 C",
            -2.0,
            "3 KB/s",
            3072.0)
        .forEach((text, value) -> assertThat(value(text)).as(text).isEqualTo(value));
    assertThat(List.of("3 GiB", "[N/A]", "-", "", "soon"))
        .allMatch(text -> Double.isNaN(value(text)));
    assertThat(value("1 KiB", "N/A", "2 KiB")).isEqualTo(3072);
    assertThat(value("1 KiB", "2 parsecs")).isNaN();
  }

  private static double value(String... texts) {
    return Figure.of("key", List.of(texts), Map.of()).value();
  }

  @Property(seed = "1")
  void aValueIsFoundAtAnyDepthAndPadding(
      @ForAll @IntRange(min = 1, max = 6) int depth,
      @ForAll @IntRange(min = 1, max = 8) int indent,
      @ForAll @IntRange(min = 1, max = 40) int padding,
      @ForAll @IntRange(max = 1_000_000) int mebibytes) {
    StringBuilder text = new StringBuilder("GPU 0000:2a:00.0\n");
    text.append(" ".repeat(indent)).append("GPU UUID : GPU-0a\n");
    for (int level = 1; level < depth; level++) {
      text.append(" ".repeat(level * indent)).append("Part\n");
    }
    text.append(
        " ".repeat(depth * indent) + "Used" + " ".repeat(padding) + ": " + mebibytes + " MiB\n");
    SmiOutput output = new SmiOutput();
    output.readTree(text.toString());
    List<String> found = output.texts("GPU-0a", "Part/".repeat(depth - 1) + "Used");
    assertThat(Figure.of("key", found, Map.of()).value()).isEqualTo(mebibytes * 1048576.0);
  }

  @Property(seed = "1", tries = 100)
  void anyOutputGivesARowForEveryReading(@ForAll("outputs") String text) {
    SmiOutput output = new SmiOutput();
    output.readCsv(List.of("uuid", "index", "power.draw"), text);
    output.readTree(text);
    List.of("-L", "nvlink -s", "nvlink -p", "nvlink -e")
        .forEach(name -> output.readList(name, text));
    output.readMonitor(text);
    var card = Views.of(Map.of(Reading.POWER, 70.0), List.of());
    assertThat(Comparison.of("1", card, output, card))
        .extracting(Comparison.Row::subject)
        .doesNotHaveDuplicates()
        .containsAll(Reading.ALL.stream().map(Reading::field).toList());
  }

  @Provide
  Arbitrary<String> outputs() {
    Arbitrary<String> pieces =
        Arbitraries.of(
            "\n",
            "\nGPU 0000:2a:00.0\n    GPU UUID : GPU-0a\n",
            "\nGPU 0: x (UUID: GPU-0a)\n",
            "\nGPU-0a, 0, ",
            "\n Link 0: ",
            "CRC Errors: ",
            "\n# gpu dram\n",
            "\n0 ",
            " : ",
            "    ",
            "9".repeat(400),
            "0x",
            " W",
            "N/A");
    return Arbitraries.oneOf(pieces, pieces, pieces, Nodes.oddText())
        .list()
        .ofMaxSize(30)
        .map(parts -> String.join("", parts));
  }
}
