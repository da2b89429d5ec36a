package gpukeeper.usage;

import org.jspecify.annotations.Nullable;

/** The one thing that a job's user should do first. */
final class Advice {
  private static final double WELL_USED = 0.7;
  private static final double SMALL = 0.25;

  private Advice() {}

  static String of(
      Totals total,
      boolean running,
      long faults,
      long idleGpus,
      @Nullable Long memoryPeak,
      @Nullable Long memoryTotal) {
    Double efficiency = total.efficiency();
    if (faults > 0) {
      return "A GPU failed under it, which was not the fault of your code: run it again if it did"
          + " not finish.";
    }
    if (efficiency == null) {
      return running
          ? "There are no figures yet: ask again when it has ended."
          : "There are no figures: if it ended over a minute ago, ask your administrator to run"
              + " `gpukeeper doctor` on its node.";
    }
    if (total.gpuHoursWithoutFigures() > total.gpuHoursHeld() / 2) {
      return "Most of its time has no figures, so do not judge it by the rest.";
    }
    if (efficiency <= JobReport.IDLE) {
      return "It did not use its GPUs: check that the program was built for them, or ask for none.";
    }
    if (idleGpus > 0) {
      return "It left GPUs idle: ask for fewer, or have the program use them all.";
    }
    if (efficiency >= WELL_USED) {
      return "It kept its GPUs busy: nothing to change.";
    }
    return memoryPeak != null && memoryTotal != null && memoryPeak < SMALL * memoryTotal
        ? "Its GPUs often waited, with most of their memory free: try larger batches, or ask for a"
            + " smaller or shared GPU."
        : "Its GPUs often waited: see whether data loading or work on the CPU holds them up.";
  }
}
