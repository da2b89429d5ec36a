package gpukeeper.scheduler.htcondor.usage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobUsage.OfGpu;
import gpukeeper.jobs.JobUsages;
import gpukeeper.testing.Cli;
import java.io.BufferedReader;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What the daemon writes, as the scripts read it. */
class ScriptsTest {
  private static final String LIBEXEC = "src/main/tree/libexec/";
  private static final String STARTER = "50-1000";
  private static final String FIGURES = STARTER + " 1 300 1000 1500 100 600000 600000\n";
  private static final long WRITTEN = 5000;

  private static JobUsage run(double seconds, @Nullable Double usage, long bytes, double watts) {
    return JobUsages.with(
        "seconds",
        seconds,
        "usage",
        usage,
        "memory_peak_bytes",
        bytes,
        "energy_joules",
        watts * seconds,
        "power_mean_watts",
        watts,
        "power_peak_watts",
        watts);
  }

  /** The attributes that the scripts make of this line, so many ticks after it was written. */
  private static Map<String, String> read(String line, long later) throws IOException {
    return read(line, UsageFiles.faultLine(STARTER, true, List.of()), later);
  }

  private static Map<String, String> read(String line, String faults, long later)
      throws IOException {
    return read(line, faults, later, "describe 0 final");
  }

  private static Map<String, String> read(String line, String faults, long later, String describe)
      throws IOException {
    Path folder = Files.createTempDirectory("usage");
    try {
      new UsageFiles(folder).writeJobs(WRITTEN, List.of(line));
      new UsageFiles(folder).writeFaults(List.of(faults));
      String script =
          """
          source "$0"; now=$2; as_unseen describe 0 final; read_reports "$1"
          attempts[$3]=77; read_faults "$1"; recall_faults "$3"
          if recall "$3"; then eval "$4"; fi; printf %s "$attributes"
          fault_sentences n1 "$faults" | sed -n '1s/^/told = /p'
          """;
      Cli bash =
          Cli.run(
              new ProcessBuilder(
                  "bash",
                  "-c",
                  script,
                  LIBEXEC + "gpukeeper-job-figures.bash",
                  folder.toString(),
                  Long.toString(WRITTEN + later),
                  STARTER,
                  describe));
      assertThat(bash.err()).isEmpty();
      return bash.out()
          .lines()
          .map(each -> each.split(" = ", 2))
          .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
    } finally {
      Files.delete(folder.resolve(UsageFiles.JOBS));
      Files.delete(folder.resolve(UsageFiles.FAULTS));
      Files.delete(folder);
    }
  }

  private static Map<String, String> read(boolean running, long later, JobUsage... runs)
      throws IOException {
    return read(UsageFiles.jobLine(STARTER, running, List.of(runs)), later);
  }

  @Property(seed = "1", tries = 40)
  void figuresArriveAsWritten(
      @ForAll @DoubleRange(min = 0.01, max = 3e7) double seconds,
      @ForAll @DoubleRange(max = 16) double usage,
      @ForAll @IntRange(max = 300_000) int megabytes,
      @ForAll @DoubleRange(max = 20_000) double watts)
      throws IOException {
    Map<String, String> ad = read(false, 200, run(seconds, usage, (long) megabytes << 20, watts));
    assertThat(Double.valueOf(ad.get("GPUsUsage"))).isCloseTo(usage, within(1e-3));
    assertThat(Double.valueOf(ad.get("GPUsEnergyUsage"))).isCloseTo(watts * seconds, within(0.51));
    assertThat(ad)
        .containsEntry("GPUsAverageUsage", ad.get("GPUsUsage"))
        .containsEntry("GPUsMemoryUsage", Integer.toString(megabytes))
        .containsEntry("GPUsCoverageUsage", "1.000");
  }

  @Property(seed = "1", tries = 20)
  void eachGpuKeepsItsPlaceAndThePeaksCardIsNamed(
      @ForAll @Size(min = 1, max = 16) List<@IntRange(min = -200, max = 1000) Integer> thousandths)
      throws IOException {
    List<OfGpu> gpus = new ArrayList<>();
    for (int busy : thousandths) {
      long place = gpus.size() + 1L;
      gpus.add(new OfGpu("GPU-a", busy < 0 ? null : busy / 1000.0, place, (99 - place) << 20, 0.0));
    }
    assertThat(read(true, 0, JobUsages.with("seconds", 12.5, "gpus_held", 0.5, "each_gpu", gpus)))
        .containsEntry(
            "GPUsEachUsage",
            thousandths.stream()
                .map(busy -> busy < 0 ? "-" : BigDecimal.valueOf(busy, 3).toString())
                .collect(Collectors.joining(",", "\"", "\"")))
        .containsEntry("GPUsMemoryTotalUsage", Integer.toString(99 - gpus.size()))
        .containsEntry("GPUsHeldUsage", "0.500")
        .containsEntry("GPUsSecondsUsage", "12.500")
        .containsEntry("GPUsAttemptUsage", "77");
  }

  @Test
  void idleTimeIsDatedOnlyWhileTheJobRunsAndTheDaemonWatches() throws IOException {
    JobUsage idle = JobUsages.with("seconds", 900, "recent_usage", 0.25, "idle_seconds", 40);
    long before = Instant.now().getEpochSecond();
    Map<String, String> ad = read(true, 100, idle);
    assertThat(ad).containsEntry("RecentGPUsUsage", "0.250").containsEntry("GPUsIdleUsage", "40");
    assertThat(Long.valueOf(ad.get("GPUsUpdatedUsage")))
        .isBetween(before - 1, Instant.now().getEpochSecond());
    assertThat(read(false, 100, idle))
        .containsEntry("GPUsIdleUsage", "40")
        .containsEntry("GPUsUpdatedUsage", "undefined");
    assertThat(read(true, 3000, idle))
        .containsEntry("RecentGPUsUsage", "undefined")
        .containsEntry("GPUsIdleUsage", "undefined")
        .containsEntry("GPUsUpdatedUsage", "undefined");
  }

  @Test
  void onlyWorkEndsTheIdleTimeAndACheckpointDoesNot() throws IOException {
    JobUsage worked = JobUsages.with("seconds", 900, "idle_seconds", 40);
    JobUsage idle = JobUsages.with("seconds", 900, "idle_seconds", 900);
    JobUsage unknown = JobUsages.with("seconds", 900, "idle_seconds", 900, "complete", false);
    assertThat(read(true, 0, worked, idle, idle)).containsEntry("GPUsIdleUsage", "1840");
    assertThat(read(true, 0, idle, worked)).containsEntry("GPUsIdleUsage", "40");
    assertThat(read(true, 0, idle, unknown, idle)).containsEntry("GPUsIdleUsage", "900");
  }

  @Test
  void figuresThatMayNotBeTheLastAreTiedToTheirAttempt() throws IOException {
    String figures = FIGURES + "- " + STARTER + " 2000 81559 750 12 750 750\n";
    String verdict = UsageFiles.faultLine(STARTER, true, List.of());
    String tied = "ifThenElse(JobCurrentStartDate =?= 77, ";
    for (String kind : List.of("final", "provisional")) {
      Map<String, String> ad = read(figures, verdict, 0, "tie_all=1 describe 0 " + kind);
      assertThat(ad.remove("GPUsAttemptUsage")).isEqualTo("77");
      assertThat(ad.values()).hasSize(15).allMatch(value -> value.startsWith(tied));
    }
    assertThat(read(figures, verdict, 0, "describe 0 provisional"))
        .as("with no hook to make plain numbers of them")
        .containsEntry("GPUsUsage", "1.500")
        .hasEntrySatisfying("GPUsCoverageUsage", value -> assertThat(value).startsWith(tied))
        .hasEntrySatisfying("GPUsIdleUsage", value -> assertThat(value).startsWith(tied));
  }

  @Property(seed = "1", tries = 60)
  void aDamagedFieldGivesANumberOrNothing(
      @ForAll @IntRange(min = 1, max = 14) int field, @ForAll("damage") String damage)
      throws IOException {
    String[] fields = (FIGURES + "- " + STARTER + " 2000 81559 750 12 750 -").split(" ", -1);
    fields[field] = damage;
    assertThat(read(String.join(" ", fields) + "\n", 200).values())
        .hasSize(16)
        .allMatch(value -> value.matches("undefined|\\d+(\\.\\d+)?|\"[-,.\\d]+\""));
  }

  @Property(seed = "1", tries = 20)
  void eachFailedCardCountsOnceAndOnlyForThisAttempt(
      @ForAll @IntRange(min = 1, max = 16) int cards, @ForAll @IntRange(max = 999) int millis)
      throws IOException {
    Instant time = Instant.parse("2026-03-04T05:06:00Z").plusMillis(millis);
    List<JobFault> faults = new ArrayList<>();
    faults.add(new JobFault("GPU-warm", "thermal-slowdown", time, JobFault.Health.DEGRADED));
    for (int i = 0; i < cards; i++) {
      String card = i == 1 ? "PCI-0000:3b:00.0" : "GPU-%08x-4445".formatted(i);
      faults.add(new JobFault(card, "lost", time.plusSeconds(1), JobFault.Health.FAILED));
      faults.add(new JobFault(card, "xid-79", time, JobFault.Health.FAILED));
    }
    assertThat(read(FIGURES, UsageFiles.faultLine(STARTER, true, faults), 3000))
        .containsEntry(
            "GPUsFaultUsage", "ifThenElse(JobCurrentStartDate =?= 77, " + cards + ", undefined)")
        .containsEntry(
            "told",
            "gpukeeper: GPU-00000000 on n1 failed at 2026-03-04 05:06:00 UTC (xid-79), which hit"
                + " this job and was not the fault of your code.");
  }

  @Property(seed = "1", tries = 20)
  void aDamagedVerdictSaysNothing(@ForAll("damage") String damage) throws IOException {
    assertThat(read(FIGURES, STARTER + " 1 GPU-a/" + damage + "\n", 0))
        .containsEntry("GPUsFaultUsage", "undefined")
        .doesNotContainKey("told");
  }

  @Test
  void noFaultIsVouchedForOnlyWhileTheDaemonWatches() throws IOException {
    assertThat(read(FIGURES, 100)).containsEntry("GPUsFaultUsage", "0");
    assertThat(read(FIGURES, 3000)).containsEntry("GPUsFaultUsage", "undefined");
  }

  @Provide
  Arbitrary<String> damage() {
    return Arbitraries.oneOf(
        Arbitraries.strings().withChars("089- \n").ofMaxLength(20),
        Arbitraries.of("a[$(echo run >&2)]", "*", "1e9", "999999999999"));
  }

  @Test
  void anOldReportOfAnEndedRunDoesNotVouchForTheTimeSince() throws IOException {
    assertThat(read(false, 3000, run(10, 1.5, 1, 600)))
        .containsEntry("GPUsEnergyUsage", "6000.000")
        .containsEntry("GPUsCoverageUsage", "0.250");
  }

  @Test
  void timeAfterTheDaemonsLastWordIsEstimatedAndNotClaimedAsSeen() throws IOException {
    JobUsage run = run(10, 1.5, 1, 600);
    assertThat(read(true, 100, run))
        .containsEntry("GPUsEnergyUsage", "6600.000")
        .containsEntry("GPUsCoverageUsage", "1.000");
    assertThat(read(true, 3000, run))
        .containsEntry("GPUsEnergyUsage", "24000.000")
        .containsEntry("GPUsCoverageUsage", "0.250");
  }

  @Test
  void anUnseenEndLowersTheCoverageUpToTheNextRun() throws IOException {
    JobUsage cut = JobUsages.with("seconds", 10, "coverage", 0.125, "complete", false);
    JobUsage next = JobUsages.with("seconds", 20, "start", Instant.ofEpochSecond(80));
    assertThat(read(false, 0, cut, next)).containsEntry("GPUsCoverageUsage", "0.300");
  }

  @Test
  void runsAddUpAndAMissingFigureStaysMissing() throws IOException {
    assertThat(read(false, 0, run(10, null, 5 << 20, 100), run(30, null, 1 << 20, 300)))
        .containsEntry("GPUsUsage", "undefined")
        .containsEntry("GPUsMemoryUsage", "5")
        .containsEntry("GPUsEnergyUsage", "10000.000")
        .containsEntry("GPUsPeakPowerUsage", "300.000");
  }

  @Test
  @Timeout(60)
  void eachBusySecondIsReportedOnceHoweverOftenItIsRead(@TempDir Path folder) throws IOException {
    UsageFiles files = new UsageFiles(folder);
    files.writeGpus(List.of(total(1, 500, 0)));
    Process reader =
        new ProcessBuilder(LIBEXEC + "gpukeeper-gpu-totals", folder.toString(), "0.01").start();
    try (BufferedReader ads = reader.inputReader(UTF_8)) {
      assertThat(sumUntil(ads, 0)).as("before the first reading").isZero();
      files.writeGpus(List.of("1 garbage\n", total(1, 507.25, 1)));
      assertThat(sumUntil(ads, 1)).isEqualTo(7.25);
      assertThat(sumUntil(ads, 1)).as("read again").isZero();
      files.writeGpus(List.of(total(2, 600, 2)));
      assertThat(sumUntil(ads, 2)).as("from a new daemon").isEqualTo(600);
    } finally {
      reader.destroyForcibly();
    }
  }

  /** The peak marks which text an ad was made of. */
  private static String total(long daemon, double busySeconds, int mark) {
    return UsageFiles.gpuLine(daemon, "GPU-a", busySeconds, mark << 20, List.of("GPU-a", "CUDA0"));
  }

  private static double sumUntil(BufferedReader ads, int mark) throws IOException {
    double sum = 0;
    String peak;
    do {
      assertThat(ads.readLine()).startsWith("SlotMergeConstraint = ").contains("\"GPU-a,CUDA0\"");
      sum += Double.parseDouble(ads.readLine().replace("UptimeGPUsSeconds = ", ""));
      peak = ads.readLine();
      assertThat(ads.readLine()).isEqualTo("- GPU-a update:false");
    } while (!peak.equals("UptimeGPUsMemoryPeakUsage = " + mark));
    return sum;
  }
}
