package gpukeeper.doctor;

/** One scheduler's part of the chain. It only reads. */
public interface SchedulerDoctor {

  /** Whether its programs are on {@code PATH}. */
  boolean installed();

  /** False where another monitor does the accounting, so that a missing daemon is no fault. */
  default boolean needsDaemon() {
    return true;
  }

  void examine(DoctorContext context, DoctorReport report);
}
