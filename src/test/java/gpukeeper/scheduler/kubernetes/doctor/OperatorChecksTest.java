package gpukeeper.scheduler.kubernetes.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.doctor.DoctorReport;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OperatorChecksTest {
  @ParameterizedTest
  @CsvSource({
    "gpu.deploy.device-plugin, paused-for-mig-change, true",
    "gpu.deploy.device-plugin, true, false",
    "gpu-driver-upgrade-state, pod-restart-required, true",
    "gpu-driver-upgrade-state, upgrade-failed, false"
  })
  void itSaysWhenTheOperatorKeepsTheDaemonAway(String label, String value, boolean away) {
    Node node =
        new NodeBuilder().withNewMetadata().addToLabels("nvidia.com/" + label, value).and().build();
    DoctorReport report = new DoctorReport();
    OperatorChecks.examine(node, List.of(), report);
    assertThat(report.steps())
        .filteredOn(step -> step.finding().contains("away on purpose"))
        .hasSize(away ? 1 : 0);
  }
}
