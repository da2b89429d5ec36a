package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Remedy.REPLACE;
import static gpukeeper.health.Remedy.RESET;
import static gpukeeper.health.detect.RuleBuilder.condition;
import static gpukeeper.health.detect.RuleBuilder.defect;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Reading;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A card's memory: its damage, its repairs, and what dead jobs leave in it. */
final class MemoryRules {
  /** DCGM's limit. The card's own table holds 64. */
  private static final int MOST_RETIRED_PAGES = 63;

  private static final double MEBIBYTE = 1 << 20;

  /** Above the reserve that old drivers count as used, and what no process is charged with. */
  private static final double LEAK_MIB = 2048;

  static final List<Rule> ALL =
      List.of(
          defect("remap-failed", FAILED, REPLACE, "A bad memory row could not be remapped")
              .ofAlarm(Reading.REMAP_FAILED, "the row remapper's failure flag is set"),
          defect(
                  "memory-unrepairable",
                  FAILED,
                  REPLACE,
                  "The card has bad memory that it cannot repair")
              .ofAlarm(Reading.MEMORY_UNREPAIRABLE, "the driver's unrepairable memory flag is set"),
          defect(
                  "sram-threshold",
                  FAILED,
                  REPLACE,
                  "On-chip memory errors have passed NVIDIA's limit")
              .ofAlarm(Reading.SRAM_THRESHOLD_EXCEEDED, "the SRAM threshold flag is set"),
          defect(
                  "retired-pages",
                  FAILED,
                  REPLACE,
                  "The card has retired as many memory pages as it can")
              .watches(Reading.RETIRED_PAGES_CORRECTED, Reading.RETIRED_PAGES_UNCORRECTED)
              .ofCard(MemoryRules::retiredPages),
          // The lifetime count is history, and never clears.
          condition(
                  "ecc-uncorrected",
                  DEGRADED,
                  RESET,
                  "Uncorrected ECC errors occurred since the driver loaded")
              .watches(Reading.ECC_UNCORRECTED)
              .ofCard(gpu -> gpu.isSet(Reading.ECC_UNCORRECTED, "the count is {}")),
          condition(
                  "sram-uncorrected",
                  DEGRADED,
                  RESET,
                  "Uncorrected errors occurred in on-chip memory since the driver loaded")
              .watches(Reading.SRAM_ECC_UNCORRECTED, Reading.ECC_UNCORRECTED)
              .ofCard(MemoryRules::sramErrors),
          condition("repair-pending", DEGRADED, RESET, "A memory repair is pending")
              .advice("Work may go on until the GPU is idle")
              .watches(Reading.REMAP_PENDING, Reading.RETIREMENT_PENDING)
              .ofCard(
                  gpu ->
                      waits(gpu, Reading.REMAP_PENDING, "a row remap")
                          .or(waits(gpu, Reading.RETIREMENT_PENDING, "a page retirement"))),
          condition(
                  "spare-pending",
                  DEGRADED,
                  RESET,
                  "A repair with a spare part of the chip is pending")
              .advice("Work may go on until the GPU is idle")
              .watches(Reading.CHANNEL_REPAIR_PENDING, Reading.TPC_REPAIR_PENDING)
              .ofCard(
                  gpu ->
                      waits(gpu, Reading.CHANNEL_REPAIR_PENDING, "a memory channel")
                          .or(waits(gpu, Reading.TPC_REPAIR_PENDING, "a TPC"))),
          condition(
                  "memory-leaked",
                  DEGRADED,
                  RESET,
                  "Memory is in use that no job and no living process holds")
              .advice(
                  "First try killing what `fuser -v /dev/nvidia*` shows to be left of the last job")
              .reads(Reading.MEMORY_USED, Reading.C2C_ENABLED)
              .lasting(Duration.ofSeconds(45))
              .ofCard(MemoryRules::leak));

  private MemoryRules() {}

  private static CheckResult retiredPages(CardContext gpu) {
    double pages =
        gpu.get(Reading.RETIRED_PAGES_CORRECTED) + gpu.get(Reading.RETIRED_PAGES_UNCORRECTED);
    return CheckResult.atLeast(pages, MOST_RETIRED_PAGES, "{} pages are retired");
  }

  private static CheckResult waits(CardContext gpu, Reading pending, String repair) {
    return gpu.isSet(pending, repair + " waits for the next reset");
  }

  /** Where the total takes these in, it has said so already. */
  private static CheckResult sramErrors(CardContext gpu) {
    return gpu.isSet(Reading.SRAM_ECC_UNCORRECTED, "the count is {}")
        .unless(gpu.get(Reading.ECC_UNCORRECTED) >= 1);
  }

  private static CheckResult leak(CardContext gpu) {
    double used = gpu.get(Reading.MEMORY_USED) / MEBIBYTE;
    if (used < LEAK_MIB) {
      return CheckResult.ABSENT;
    }
    // Beside a Grace CPU the card's memory is a NUMA node, in which Linux keeps its page cache.
    List<GpuProcess> processes = gpu.card().parts().processes();
    if (processes == null || gpu.get(Reading.C2C_ENABLED) == 1) {
      return CheckResult.CANNOT_TELL;
    }
    Occupancy occupancy = gpu.node().host().occupancy();
    boolean free = occupancy.isFree(gpu.card().id());
    List<Long> dead = new ArrayList<>();
    for (GpuProcess process : processes) {
      if (occupancy.isDead(process.pid())) {
        dead.add(process.pid());
      } else {
        used -= process.memoryBytes() / MEBIBYTE;
      }
    }
    String holder = dead.isEmpty() ? "by no process" : "by the dead process " + dead.get(0);
    return CheckResult.atLeast(used, LEAK_MIB, "{} MiB, " + holder).unless(!free);
  }
}
