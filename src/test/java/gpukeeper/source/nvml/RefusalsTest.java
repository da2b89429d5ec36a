package gpukeeper.source.nvml;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.Parts;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The refusal of a part. {@link AnyAnswerTest} has that of each reading. */
class RefusalsTest {
  @TempDir Path dir;

  @ParameterizedTest
  @CsvSource({
    "Serial, IDENTITY, false",
    "NvLinkState, NVLINKS, true",
    "NvLinkRemotePciInfo_v2, NVLINKS, true",
    "MaxMigDeviceCount, MIG_INSTANCES, true",
    "MigDeviceHandleByIndex, MIG_INSTANCES, true",
    "GpuInstanceId, MIG_INSTANCES, true",
    "MemoryInfo_v2, MIG_INSTANCES, true",
    "nvmlGpmMigSampleGet, MIG_INSTANCES, true",
    "ComputeRunningProcesses_v3, PROCESSES, true",
    "MPSComputeRunningProcesses_v3, PROCESSES, true",
    "ProcessUtilization, PROCESS_LOADS, true",
    "nvmlDeviceRegisterEvents, XID_EVENTS, true",
    "nvmlEventSetWait_v2, XID_EVENTS, true",
    "nvmlEventSetCreate, XID_EVENTS, false"
  })
  void refusedCallNamesItsPartAndAnUnsupportedOneDoesNot(
      String function, Parts.Kind part, boolean askedAgain) throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 2).bridgedInPairs();
    nvml.gpu(0).addMig("1g.10gb", 9984).runs(4100);
    for (int code : new int[] {4, 17, 3}) {
      nvml.call(function).returns(code);
      try (OpenCard card = new OpenCard(nvml)) {
        Set<Parts.Kind> expected = code == 3 ? Set.of() : Set.of(part);
        assertThat(refusedParts(card)).isEqualTo(expected);
        nvml.call(function).recovers();
        assertThat(refusedParts(card)).isEqualTo(askedAgain ? Set.of() : expected);
      }
    }
  }

  private static Set<Parts.Kind> refusedParts(OpenCard card) {
    card.session.awaitXid(Duration.ZERO);
    card.device.readProcessLoads(card.sample);
    card.read();
    return card.sample.parts().refused();
  }
}
