package gpukeeper.doctor;

import java.util.Optional;
import java.util.function.Consumer;

/** One scheduler's part of the chain. It only reads. */
public interface SchedulerDoctor {

  /** Whether its programs are on {@code PATH}. */
  boolean installed();

  /** False where it has none, so that its name is enough to have it examined. */
  default boolean needsPrograms() {
    return true;
  }

  /**
   * What explains a missing daemon, where the scheduler runs that in a container. Only that
   * container is sure to have the driver.
   */
  default Optional<Consumer<DoctorReport>> withoutDaemon() {
    return Optional.empty();
  }

  /** False where another monitor does the accounting, so that a missing daemon is no fault. */
  default boolean needsDaemon() {
    return true;
  }

  void examine(DoctorContext context, DoctorReport report);
}
