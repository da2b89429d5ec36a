package gpukeeper.usage;

import org.jspecify.annotations.Nullable;

/** {@link Totals} in the making, in GPU seconds and joules. */
final class Sum {
  private static final double HOUR = 3600;
  private static final double KWH = 3.6e6;

  private double held;
  private double measured;
  private double used;
  private double wasted;
  private double joules;
  private boolean hasLoad;
  private boolean hasEnergy;
  private long jobs;
  private long jobsWithoutFigures;
  private double worstWasted;
  private @Nullable String worstJob;

  /** Adds a share of the allocation, as if its load had been even. */
  Sum add(Allocation allocation, double share) {
    held += share * allocation.seconds() * allocation.held();
    Double usage = allocation.usage();
    if (usage != null) {
      double seconds = share * allocation.measuredSeconds();
      hasLoad = true;
      // On a shared GPU a job can use more than its share.
      double unused = Math.max(0, allocation.held() - usage);
      // No record says how much of it was a failed card's dead time, which is nobody's waste.
      double excused = Math.min(unused, allocation.faults());
      measured += seconds * (allocation.held() - excused);
      used += seconds * usage;
      wasted += seconds * (unused - excused);
    }
    Figures figures = allocation.figures();
    if (figures != null && figures.joules() != null) {
      hasEnergy = true;
      joules += share * figures.joules();
    }
    return this;
  }

  /** Adds the sum of one job's allocations. */
  void addJob(String id, Sum job) {
    held += job.held;
    measured += job.measured;
    used += job.used;
    wasted += job.wasted;
    joules += job.joules;
    hasLoad |= job.hasLoad;
    hasEnergy |= job.hasEnergy;
    jobs++;
    jobsWithoutFigures += job.hasLoad ? 0 : 1;
    if (job.wasted > worstWasted) {
      worstWasted = job.wasted;
      worstJob = id;
    }
  }

  double wastedHours() {
    return wasted / HOUR;
  }

  Totals totals(@Nullable String name) {
    return new Totals(
        name,
        jobs,
        jobsWithoutFigures,
        known(jobs > 0, jobsWithoutFigures / (double) jobs),
        held / HOUR,
        known(hasLoad, used / HOUR),
        known(hasLoad, wasted / HOUR),
        Math.max(0, held - measured) / HOUR,
        known(measured > 0, used / measured),
        known(hasEnergy, joules / KWH),
        worstJob);
  }

  private static @Nullable Double known(boolean seen, double value) {
    return seen ? Double.valueOf(value) : null;
  }
}
