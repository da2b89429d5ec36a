package gpukeeper.enforce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.api.FenceSummary;
import gpukeeper.api.Report;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import gpukeeper.util.Json;
import java.io.IOException;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeVerdictsTest {
  private static final String STATUS =
      """
      {"version": 1, "time": "2026-01-01T00:00:00Z", "boot": "b-1", "source": "nvml", "ready": true,
       "health": "failed", "reasons": [], "notices": [], "findings": [], "driver": {"state": "up"},
       "gpus": [{"id": "GPU-1", "uuid": "GPU-1", "index": 3, "pci_bus_id": "00000000:2A:00.0",
         "health": "failed", "fenced": true, "location": {"device_file": "/dev/nvidia7"},
         "findings": [{"code": "lost", "health": "failed", "remedy": "reboot", "meaning": "a\\nb"}],
         "mig_instances": [{"uuid": "MIG-1"}]}]}
      """;

  private static NodeVerdicts of(String status) throws IOException {
    return NodeVerdicts.of(Json.parse(status, Report.class));
  }

  @Test
  void aSoundReportComesThrough() throws IOException {
    assertThat(of(STATUS).gpus())
        .containsExactly(
            new GpuVerdict(
                new GpuRef("GPU-1", 3, new PciAddress(0, 0x2a, 0, 0), 7, List.of("MIG-1")),
                Health.FAILED,
                true,
                false,
                List.of(new Cause("lost", Health.FAILED, Remedy.REBOOT, "a b"))));
  }

  @ParameterizedTest
  @CsvSource({
    "'\"ready\": true', '\"ready\": false', not been read yet",
    "'\"index\": 3', '\"index\": -3', impossible index",
    "location, other, impossible location",
    "remedy, other, impossible remedy",
    "'{\"uuid\": \"MIG-1\"}', null, impossible mig_instances"
  })
  void anUnsoundOneIsRefused(String sound, String unsound, String message) {
    assertThatThrownBy(() -> of(STATUS.replace(sound, unsound)))
        .isInstanceOf(EnforceException.class)
        .hasMessageContaining(message);
  }

  @Property(seed = "1")
  void noNameCanHoldSyntax(
      @ForAll @IntRange(max = 5) int field,
      @ForAll @Chars({'"', '\'', '$', '(', '\n', '\\', ',', ' ', ';', '=', '\0'}) char c) {
    String value =
        List.of("GPU-1", "MIG-1", "b-1", "lost", "/dev/nvidia7", "00000000:2A:00.0").get(field);
    String status = STATUS.replace('"' + value + '"', Json.compact(value + c + "x"));
    assertThatThrownBy(() -> of(status)).isInstanceOf(EnforceException.class);
  }

  @Test
  void whatTheBrakeWithholdsIsHiddenFromSchedulersAndGuards() throws IOException {
    String finding =
        "{\"code\": \"%s\", \"health\": \"%s\", \"remedy\": \"nothing\", \"meaning\": \"%1$s\"}";
    String findings =
        finding.formatted("check-failed", "failed")
            + ","
            + finding.formatted("fence-withheld", "healthy");
    String status =
        STATUS
            .replace("\"findings\": []", "\"findings\": [" + findings + "]")
            .replace("lost", "xid-119")
            .replace("\"fenced\": true", "\"fenced\": false, \"rule_fence\": true");
    NodeVerdicts withheld = of(status);
    assertThat(withheld.failure()).isEmpty();
    assertThat(withheld.mayLift("GPU-1")).isTrue();
    assertThat(FenceSummary.of(Json.parse(status, Report.class)).faults()).isEmpty();
    assertThat(withheld.withholding(false).failure()).contains("check-failed");
    assertThat(withheld.withholding(false).fenced())
        .singleElement()
        .matches(it -> it.has("xid-119"));

    String hung = status.replace("check-failed", "driver-silent");
    assertThat(of(hung).failure()).contains("driver-silent");
    assertThat(FenceSummary.of(Json.parse(hung, Report.class)).faults())
        .containsExactly("driver-silent");
  }

  @Test
  void aCardThatTheDriverLeavesAloneIsNoSchedulersConcern() throws IOException {
    String unlisted = STATUS.replace("\"index\": 3,", "");
    assertThat(of(unlisted).gpus()).hasSize(1);
    assertThat(of(unlisted.replace("\"failed\", \"fenced\": true", "\"degraded\"")).gpus())
        .isEmpty();
  }
}
