package gpukeeper.scheduler.kubernetes.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OperatorChecksTest {
  @ParameterizedTest
  @CsvSource({
    "gpu.deploy.device-plugin, paused-for-mig-change, true",
    "gpu.deploy.device-plugin, true, false",
    "a-sites-own-key, paused-for-driver-upgrade, true",
    "gpu-driver-upgrade-state, pod-restart-required, true",
    "gpu-driver-upgrade-state, upgrade-failed, false"
  })
  void itSaysWhenTheOperatorKeepsTheDaemonAway(String label, String value, boolean away) {
    assertThat(OperatorChecks.pause(Map.of("nvidia.com/" + label, value)))
        .isEqualTo(away ? Optional.of("nvidia.com/" + label + "=" + value) : Optional.empty());
  }
}
