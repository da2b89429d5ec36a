package gpukeeper.enforce.watch;

import gpukeeper.config.ConfigException;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Actions.Step;
import gpukeeper.enforce.EnforceException;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;
import java.util.HashSet;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs what one thread's runs do, without what a run only repeats of the one before. */
final class StepLog {
  private static final Logger LOG = LoggerFactory.getLogger(StepLog.class);

  private final boolean dryRun;
  private final BooleanSupplier stopped;
  private Set<Step> before = Set.of();
  private @Nullable String problem;

  /** Once {@code stopped}, a run fails at its next change. */
  StepLog(boolean dryRun, BooleanSupplier stopped) {
    this.stopped = stopped;
    this.dryRun = dryRun;
  }

  /** Returns whether the work succeeded. Not even a bug in it ends the watch. */
  boolean run(Consumer<Actions> work) {
    Set<Step> steps = new HashSet<>();
    try {
      work.accept(new Actions(dryRun, step -> tell(step, steps)));
      if (problem != null) {
        LOG.info("It works again.");
      }
      problem = null;
    } catch (RuntimeException e) {
      boolean foreseen =
          e instanceof EnforceException || e instanceof Failure || e instanceof ConfigException;
      String now = foreseen ? String.valueOf(e.getMessage()) : e.toString();
      if (!now.equals(problem) && !stopped.getAsBoolean()) {
        LOG.warn(now, foreseen ? null : e);
      }
      problem = now;
    }
    before = steps;
    return problem == null;
  }

  private void tell(Step step, Set<Step> steps) {
    boolean note = step.kind() == Actions.Kind.NOTE;
    if (!note && stopped.getAsBoolean()) {
      throw new EnforceException("enforce is stopping.");
    }
    boolean repeated = !steps.add(step) || before.contains(step);
    if (!repeated || !(note || dryRun || problem != null)) {
      String verb = (dryRun ? "would " : "") + Text.word(step.kind()) + ": ";
      LOG.info("{}{}", note ? "" : verb, step.text());
    }
  }
}
