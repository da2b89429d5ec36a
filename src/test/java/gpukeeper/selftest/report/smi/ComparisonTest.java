package gpukeeper.selftest.report.smi;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.selftest.report.Views;
import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.smi.Comparison.Outcome;
import gpukeeper.selftest.report.smi.Comparison.Row;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class ComparisonTest {
  private static final String CARD = "GPU 0: Card (UUID: " + Views.UUID + ")\n";

  private final SmiOutput smi = new SmiOutput();

  private void prints(String field, String text) {
    smi.readCsv(List.of("uuid", field), Views.UUID + ", " + text);
  }

  private Map<String, Outcome> outcomes(GpuView before, GpuView after) {
    return Comparison.of("580.1", before, smi, after).stream()
        .collect(Collectors.toMap(Row::subject, Row::outcome));
  }

  private Outcome outcome(Reading reading, double before, double after) {
    return outcomes(Views.of(Map.of(reading, before), null), Views.of(Map.of(reading, after), null))
        .get(reading.field());
  }

  @Test
  void aMovingFigureMayLieAnywhereBetweenOurTwoReads() {
    prints("power.draw.instant", "[N/A]");
    prints("power.draw", "300.00 W");
    assertThat(outcome(Reading.POWER, 600, 100)).isEqualTo(Outcome.SAME);
    assertThat(outcome(Reading.POWER, 280, 280)).isEqualTo(Outcome.SAME);
    assertThat(outcome(Reading.POWER, 100, 250)).isEqualTo(Outcome.DIFFERENT);
    assertThat(outcome(Reading.POWER, 0.3, 0.3)).isEqualTo(Outcome.DIFFERENT);
  }

  @Test
  void eachWayToHaveNoFigureIsToldApart() {
    prints("fan.speed", "[N/A]");
    prints("pstate", "P0");
    prints("mig.mode.current", "Perhaps");
    assertThat(outcome(Reading.FAN_SPEED, 0, 0)).isEqualTo(Outcome.ONLY_GPUKEEPER);
    assertThat(outcome(Reading.FAN_SPEED, Double.NaN, Double.NaN)).isEqualTo(Outcome.NEITHER);
    assertThat(outcome(Reading.PERFORMANCE_STATE, Double.NaN, Double.NaN))
        .isEqualTo(Outcome.ONLY_SMI);
    assertThat(outcome(Reading.PERFORMANCE_STATE, 0, 0)).isEqualTo(Outcome.BOTH_ZERO);
    assertThat(outcome(Reading.MIG_ENABLED, 1, 1)).isEqualTo(Outcome.UNREADABLE);
    assertThat(outcome(Reading.TEMPERATURE, 40, 40)).isEqualTo(Outcome.NOT_PRINTED);
    assertThat(outcome(Reading.POWER_MAX, 40, 40)).isEqualTo(Outcome.NO_COUNTERPART);
  }

  @Test
  void energyMustRiseAsFastAsThePowerSays() {
    prints("power.draw", "100 W");
    GpuView before = Views.of(10, Map.of(Reading.ENERGY, 5000.0), List.of(), null);
    assertThat(outcomes(before, Views.of(14, Map.of(Reading.ENERGY, 5400.0), List.of(), null)))
        .containsEntry("energy's rise in watts", Outcome.SAME);
    assertThat(outcomes(before, Views.of(14, Map.of(Reading.ENERGY, 5000.4), List.of(), null)))
        .containsEntry("energy's rise in watts", Outcome.DIFFERENT);
  }

  @Test
  void identityProcessesAndTheFabricsMaskAreComparedInOurSpelling() {
    prints("pci.bus_id", "00000000:2A:00.0");
    prints("serial", "18");
    smi.readTree(
        """
        GPU 00000000:2A:00.0
            GPU UUID : GPU-0a
            Minor Number : 3
            Module ID : 1
            Fabric
                Health
                    Bandwidth : Degraded
                    Route Recovery in progress : False
                    Route Unhealthy : True
            Processes : None
        """);
    GpuView card = Views.of(Map.of(Reading.FABRIC_HEALTH_MASK, (double) 0b10_10_01), List.of(7L));
    assertThat(outcomes(card, card))
        .containsEntry("PCI address", Outcome.SAME)
        .containsEntry("minor", Outcome.SAME)
        .containsEntry("serial", Outcome.DIFFERENT)
        .containsEntry("module id", Outcome.NEITHER)
        .containsEntry("processes", Outcome.ONLY_GPUKEEPER)
        .containsEntry("fabric_health_mask.part0", Outcome.SAME)
        .containsEntry("fabric_health_mask.part1", Outcome.SAME)
        .containsEntry("fabric_health_mask.part2", Outcome.DIFFERENT);
  }

  @Test
  void linksAreComparedByNumberAndTheirCountersAsSums() {
    smi.readList(
        "nvlink -s", CARD + "\t Link 0: 25 GB/s\n\t Link 1: <inactive>\n\t Link 2: 25 GB/s");
    smi.readList("nvlink -p", CARD + "\t Link 0: 00000000:3A:00.0\n\t Link 2: FFFFFFFF:FF:FF.0");
    smi.readList("nvlink -e", CARD + "\t Link 0: CRC Errors: 2\n\n\t Link 2: CRC Errors: 3");
    NvLink toSwitch = new NvLink(2, true, null, true);
    Map<Reading, Double> errors = Map.of(Reading.NVLINK_CRC_ERRORS, 5.0);
    GpuView right =
        Views.of(
            0,
            errors,
            List.of(new NvLink(0, true, new PciAddress(0, 0x3a, 0, 0), false), toSwitch),
            null);
    GpuView wrong =
        Views.of(
            0, errors, List.of(new NvLink(0, true, new PciAddress(0, 0x4a, 0, 0), false)), null);
    assertThat(outcomes(right, right))
        .containsEntry("NVLinks that are up", Outcome.SAME)
        .containsEntry("NVLink peers", Outcome.SAME)
        .containsEntry(Reading.NVLINK_CRC_ERRORS.field(), Outcome.SAME);
    assertThat(outcomes(wrong, wrong))
        .containsEntry("NVLinks that are up", Outcome.DIFFERENT)
        .containsEntry("NVLink peers", Outcome.DIFFERENT);
  }
}
