package gpukeeper.system.htcondor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.system.rig.CondorPool;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A finished job's usage, as {@code condor_history -af} prints it.
 *
 * @param output what the job printed; for the load, the seconds that it ran and that it starved
 */
record History(String job, Map<String, String> figures, Map<String, String> ad, String output) {
  private static final List<String> NAMES =
      List.of(
          "GPUsUsage",
          "GPUsAverageUsage",
          "GPUsMemoryUsage",
          "GPUsEnergyUsage",
          "GPUsMeanPowerUsage",
          "GPUsPeakPowerUsage",
          "GPUsCoverageUsage");
  private static final double SAMPLE_SECONDS = 0.1;

  static History of(CondorPool pool, String job, Map<String, String> ad) {
    String command = "condor_history -limit 1 " + job + " -af " + String.join(" ", NAMES);
    String[] values = pool.run(command.split(" ", -1)).text().split(" ", -1);
    Map<String, String> figures = new LinkedHashMap<>();
    for (int i = 0; i < values.length; i++) {
      figures.put(NAMES.get(i), values[i]);
    }
    String output = pool.run("cat", "/home/alice/out." + job).text();
    // Kept with the pool's logs, for the figures in the docs.
    pool.write("/var/log/history." + job, figures + "\n" + output + "\n");
    return new History(job, figures, ad, output);
  }

  double number(String name) {
    assertThat(figures.get(name)).as("%s of %s", name, this).matches("[0-9.]+");
    return Double.parseDouble(Objects.requireNonNull(figures.get(name)));
  }

  double seconds() {
    return Double.parseDouble(output.split(" ", 2)[0]);
  }

  /** 2 % or two samples' worth. A machine that starves the job draws out the samples as much. */
  double tolerance() {
    double starved = Double.parseDouble(output.split(" ", 2)[1]);
    return Math.max(0.02, 2 * (SAMPLE_SECONDS + starved) / seconds());
  }

  void isExactly(double busyGpus, double watts, int peakMib) {
    isAbout(busyGpus, watts, peakMib, tolerance());
    has("GPUsCoverageUsage", 1, 0);
  }

  void isAbout(double busyGpus, double watts, int peakMib, double tolerance) {
    has("GPUsUsage", busyGpus, tolerance);
    has("GPUsAverageUsage", busyGpus, tolerance);
    has("GPUsEnergyUsage", watts * seconds(), tolerance);
    has("GPUsMeanPowerUsage", watts, tolerance);
    has("GPUsMemoryUsage", peakMib, 0);
  }

  void has(String name, double value, double tolerance) {
    assertThat(number(name)).as("%s of %s", name, this).isCloseTo(value, within(value * tolerance));
  }

  /** It says so, and shows no figure that could be taken for a low one. */
  void wasNotSeen() {
    has("GPUsCoverageUsage", 0, 0);
    hasNoFigures();
  }

  /** On the base route a job of seconds can end before its slot has even the coverage of 0. */
  void hasNoFigures() {
    assertThat(figures.get("GPUsCoverageUsage")).isIn("0.0", "undefined");
    assertThat(NAMES.subList(0, NAMES.size() - 1))
        .as("%s", this)
        .allMatch(name -> "undefined".equals(figures.get(name)));
  }

  @Override
  public String toString() {
    return "job " + job + " " + figures + " that printed " + output;
  }
}
