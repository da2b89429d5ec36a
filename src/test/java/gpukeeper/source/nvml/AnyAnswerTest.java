package gpukeeper.source.nvml;

import static gpukeeper.gpu.Reading.*;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tier;
import gpukeeper.testing.Call;
import gpukeeper.testing.Driver;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Whatever a driver may return, in any call: every function and field, with every fault. */
class AnyAnswerTest {
  /** For a call, the start of each JSON field that its failure may take away or change. */
  private static final Map<String, String> COSTS =
      Map.ofEntries(
          entry("PowerUsage", "power_watts|power_is"),
          entry("186", "power_watts|power_is"),
          entry("EnforcedPowerLimit", "power_limit"),
          entry("PowerManagementDefaultLimit", "power_default_limit"),
          entry("TotalEnergyConsumption", "energy"),
          entry("UtilizationRates", "utilization|memory_utilization"),
          entry("MemoryInfo.*", "memory_(used|total|reserved)"),
          entry("TemperatureV?", "temperature"),
          entry("82", "memory_temperature"),
          entry("230", "recovery_action"),
          entry("ClockInfo", "clock_hertz"),
          entry("MaxClockInfo", "clock_max"),
          entry("TemperatureThreshold", "slowdown_temperature"),
          entry("ApplicationsClock", "clock_application"),
          entry("PerformanceState", "performance_state"),
          entry("CurrentClocks.*Reasons", "clock_event"),
          entry("EncoderUtilization", "encoder"),
          entry("DecoderUtilization", "decoder"),
          entry("FanSpeed", "fan"),
          entry("TotalEccErrors", "ecc"),
          entry("RetiredPages", "retired_pages"),
          entry("RetiredPagesPendingStatus", "page_retirement"),
          entry("RemappedRows", "remapped|row_remap"),
          entry("SramEccErrorStatus", "sram"),
          entry("RepairStatus", "repair_pending"),
          entry("UnrepairableMemoryFlag_v1", "memory_unrepairable"),
          entry("C2cModeInfoV", "c2c"),
          entry("GridLicensableFeatures_v4", "vgpu"),
          entry("CurrPcieLinkGeneration", "pcie_generation"),
          entry("MaxPcieLinkGeneration", "pcie_max_generation"),
          entry("CurrPcieLinkWidth", "pcie_lanes"),
          entry("MaxPcieLinkWidth", "pcie_max_lanes"),
          entry("PcieReplayCounter", "pcie_replays"),
          entry("PcieThroughput", "pcie_bytes"),
          entry("NvLinkState", "nvlink"),
          entry("138", "nvlink_bytes_total.transmit"),
          entry("139", "nvlink_bytes_total.receive"),
          entry("52|161", "nvlink_errors_total.replay"),
          entry("59|162|215", "nvlink_errors_total.recovery"),
          entry("38|163", "nvlink_errors_total.crc"),
          entry("208", "nvlink_errors_total.receive"),
          entry("GpuFabricInfoV?", "fabric"),
          entry("MigMode", "mig"),
          entry("nvmlGpm.*", "(graphics|sm|tensor|dram)_(active|occupancy)"),
          entry("FieldValues", "power_watts|power_is|memory_temperature|recovery|nvlink"));

  private static final List<String> WITHOUT_WHICH_NOTHING =
      List.of("nvmlInit_v2", "Count_v2", "HandleByIndex_v2");

  @TempDir Path dir;

  @ParameterizedTest
  @EnumSource(names = {"CURRENT", "V470"})
  void oneBadCallCostsOnlyItsOwnReadings(Driver driver) throws DriverException {
    FullCard full = new FullCard(dir);
    full.nvml.driver(driver).gpu(0).runs(4100);
    full.gpu.runs(4200);
    NvmlSource source = new NvmlSource(full.nvml.library());
    Map<Reading, Double> sound;
    try (OpenCard card = new OpenCard(source)) {
      sound = card.read();
    }
    sweep(
        full.nvml,
        source,
        (name, fault, card) -> {
          Map<Reading, Double> read = card.read();
          String cost = "(" + costOf(name) + ").*";
          boolean refusal = fault.matches("code (4|17)");
          for (Reading reading : Reading.ALL) {
            Double value = read.get(reading);
            boolean refused = card.sample.refused(reading);
            if (refused || (refusal && value == null && sound.containsKey(reading))) {
              assertThat(refused && refusal && reading.field().matches(cost))
                  .as("%s is told as refused, and rightly, after %s %s", reading, name, fault)
                  .isTrue();
            }
            if (Objects.equals(value, sound.get(reading))) {
              continue;
            }
            assertThat(reading.field()).as("changed by %s %s", name, fault).matches(cost);
            // Only garbage and an older call's coarser figure may give another number.
            if (value != null && !fault.startsWith("garbage")) {
              assertThat(reading)
                  .as("%s %s", name, fault)
                  .isIn(POWER, POWER_IS_INSTANT, MEMORY_USED);
            }
            assertThat(value == null || reading.plausible(value) == value).isTrue();
          }
          assertThat(refusal || card.sample.parts().refused().isEmpty()).as(name + fault).isTrue();
          assertOnlyTruePids(card.sample.parts().processes());
          assertOnlyTruePids(card.device.readProcessLoads(card.sample));
          assertThat(card.identity.uuid()).isIn(full.gpu.uuid(), null);
          assertThat(card.session.awaitXid(Duration.ZERO)).isEmpty();
          assertThat(card.session.devicesChanged()).isFalse();
        });
  }

  @Test
  void noBadCallInventsAMigInstance() {
    StandIn nvml = StandIn.withGpus(dir, 1).driver(Driver.EARLY_535);
    nvml.gpu(0).addMig("1g.10gb", 9984).runs(4100);
    sweep(
        nvml,
        new NvmlSource(nvml.library()),
        (name, fault, card) -> {
          card.read();
          assertThat(card.sample.parts().instances())
              .as("%s %s", name, fault)
              .hasSizeLessThan(2)
              .allMatch(mig -> mig.uuid().startsWith("MIG-") && mig.gpuInstance() == 1);
        });
  }

  @Test
  void deadHandleIsAnErrorAndNotACardWithoutReadings() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    try (OpenCard card = new OpenCard(nvml)) {
      nvml.gpu(0).everyCall().returns(2);
      for (int visit = 0; visit < 3; visit++) {
        card.sample.clear();
        card.device.read(Tier.FAST, card.sample);
        assertThat(card.sample.saw(Answer.ERROR)).isTrue();
      }
    }
  }

  @Test
  void errorsAreCountedByCallAndCode() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.call("UtilizationRates").returns(999);
    NvmlSource source = new NvmlSource(nvml.library());
    try (OpenCard card = new OpenCard(source)) {
      card.read();
    }
    assertThat(source.calls())
        .filteredOn(call -> !call.errors().isEmpty())
        .singleElement()
        .satisfies(
            call -> {
              assertThat(call.call()).isEqualTo("nvmlDeviceGetUtilizationRates");
              assertThat(call.errors()).isEqualTo(Map.of("UNKNOWN", 1L));
              assertThat(call.seconds()).isPositive();
            });
  }

  private interface Check {
    void on(String call, String fault, OpenCard card);
  }

  private static void sweep(StandIn nvml, NvmlSource source, Check check) {
    Map<String, Call> calls = new LinkedHashMap<>();
    StandIn.functions()
        .forEach(name -> calls.put(name.replace("nvmlDeviceGet", ""), nvml.call(name)));
    StandIn.fields().forEach(id -> calls.put(id.toString(), nvml.field(id)));
    calls.forEach(
        (name, call) -> {
          // Closing an event set takes the kernel milliseconds, which thousands of sessions lack.
          Call events = nvml.call("nvmlEventSetCreate");
          if (name.matches("nvmlEventSet.*|.*RegisterEvents")) {
            events.recovers();
          } else {
            events.returns(3);
          }
          faults()
              .forEach(
                  (fault, apply) -> {
                    apply.accept(call);
                    try (OpenCard card = new OpenCard(source)) {
                      if (!WITHOUT_WHICH_NOTHING.contains(name)) {
                        check.on(name, fault, card);
                      } else if (card.identity != null) {
                        card.read();
                      }
                      call.recovers();
                    } catch (DriverException refused) {
                      assertThat(name).as(fault).isIn(WITHOUT_WHICH_NOTHING);
                    }
                  });
          call.recovers();
        });
  }

  private static Map<String, Consumer<Call>> faults() {
    Map<String, Consumer<Call>> faults = new LinkedHashMap<>();
    IntStream.concat(IntStream.rangeClosed(1, 30), IntStream.of(999, -1, Integer.MAX_VALUE))
        .forEach(code -> faults.put("code " + code, call -> call.returns(code)));
    faults.put("nothing written", Call::writesNothing);
    IntStream.range(0, 10)
        .forEach(seed -> faults.put("garbage " + seed, call -> call.writesGarbage(seed)));
    return faults;
  }

  private static String costOf(String call) {
    return COSTS.entrySet().stream()
        .filter(cost -> call.matches(cost.getKey()))
        .map(Map.Entry::getValue)
        .findFirst()
        .orElse("no reading");
  }

  private static void assertOnlyTruePids(List<GpuProcess> processes) {
    if (processes != null) {
      assertThat(processes).extracting(GpuProcess::pid).containsExactly(4100L, 4200L);
      assertThat(processes).noneMatch(process -> process.load() < 0 || process.load() > 1);
    }
  }
}
