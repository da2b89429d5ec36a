package gpukeeper.cli;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.api.Report;
import gpukeeper.health.Health;
import gpukeeper.testing.Nodes;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class StatusViewTest {
  @Property(seed = "1", tries = 100)
  void noTextAddsALineOrSteersTheTerminal(@ForAll("oddText") String text) {
    StringWriter out = new StringWriter();
    Report node = Report.of(Nodes.of(List.of(Nodes.gpu(0, text, Health.FAILED, Map.of()))));
    StatusView.print(node, false, new PrintWriter(out));
    assertThat(out.toString().lines())
        .hasSize(6)
        .noneMatch(line -> line.chars().anyMatch(Character::isISOControl));
  }

  @Provide
  Arbitrary<String> oddText() {
    return Nodes.oddText();
  }
}
