package gpukeeper.scheduler.htcondor.history;

import static java.util.Objects.requireNonNullElse;

import gpukeeper.scheduler.htcondor.history.Ad.Field;
import gpukeeper.usage.Allocation;
import gpukeeper.usage.Figures;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells an attempt's own figures from others in its ad: those that an earlier attempt left there,
 * those of HTCondor's stock monitor, and those from a submit file that cannot be true.
 */
final class OwnFigures {
  private static final double MOST_WATTS = 5000;
  private static final double ROUNDING = 0.01;

  private OwnFigures() {}

  /**
   * @param previous the nearest earlier attempt that is on record
   * @param followsIt whether no attempt lies between the two
   */
  static @Nullable Figures of(
      Ad ad, Allocation.Span span, @Nullable Ad previous, boolean followsIt) {
    boolean tied = !ad.text(Field.WrittenAttempt).isEmpty();
    Double coverage = ad.figure(Field.GPUsCoverageUsage);
    Double seconds = seconds(ad, tied);
    if (coverage == null || coverage == 0 || coverage > 1 || (seconds == null && span.running())) {
      return null;
    }
    double time = requireNonNullElse(seconds, span.seconds());
    boolean own =
        tied
            ? ad.number(Field.WrittenAttempt) == ad.start()
            : ad.isFirstAttempt() || seemFresh(ad, time, previous, followsIt);
    double longest = span.seconds() + Allocation.SLACK_SECONDS;
    Double usage = ad.figure(Field.GPUsAverageUsage);
    Double joules = ad.figure(Field.GPUsEnergyUsage);
    if (!own
        || time * coverage > longest
        || (usage != null && usage > ad.gpus() + ROUNDING)
        || (joules != null && joules > MOST_WATTS * ad.gpus() * (time + 1))) {
      return null;
    }
    // While a job runs, the expressions stretch its figures to its previous attempt's length.
    double scale = time > longest ? Math.max(span.seconds(), time * coverage) / time : 1;
    Double held = tied ? ad.figure(Field.GPUsHeldUsage) : null;
    return new Figures(
        time * scale,
        Math.min(1, coverage / scale),
        usage,
        held == null || held == 0 || held > ad.gpus() ? null : held,
        tied ? Figures.each(ad.text(Field.GPUsEachUsage), ad.gpus()) : List.of(),
        ad.figure(Field.GPUsMemoryUsage),
        tied ? ad.figure(Field.GPUsMemoryTotalUsage) : null,
        joules == null ? null : Double.valueOf(joules * scale));
  }

  /** The time that the figures are about. The energy is always that times the mean power. */
  private static @Nullable Double seconds(Ad ad, boolean tied) {
    Double joules = ad.figure(Field.GPUsEnergyUsage);
    Double watts = ad.figure(Field.GPUsMeanPowerUsage);
    if (tied && ad.figure(Field.GPUsSecondsUsage) != null) {
      return ad.figure(Field.GPUsSecondsUsage);
    }
    if (joules != null && watts != null && watts > 0) {
      return joules / watts;
    }
    return ad.isRunning() ? null : ad.figure(Field.ActivationExecutionDuration);
  }

  /** For figures from a node whose gpukeeper does not yet name their attempt. */
  private static boolean seemFresh(
      Ad ad, double seconds, @Nullable Ad previous, boolean followsIt) {
    if (previous != null
        && Stream.of(
                Field.WrittenEnergy,
                Field.GPUsAverageUsage,
                Field.GPUsMemoryUsage,
                Field.GPUsMeanPowerUsage)
            .allMatch(field -> ad.text(field).equals(previous.text(field)))) {
      return false;
    }
    if (followsIt) {
      return true;
    }
    // Nothing to compare with, so they must at least be of the attempt's length.
    Double lasted = ad.figure(Field.ActivationExecutionDuration);
    return !ad.isRunning()
        && lasted != null
        && ad.figure(Field.GPUsEnergyUsage) != null
        && Math.abs(seconds - lasted) <= 3;
  }
}
