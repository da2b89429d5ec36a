package gpukeeper.maintenance;

import java.util.Set;

/** The scheduler, as an operator's test or reset needs it. Both methods may throw {@link Busy}. */
public interface JobFence {
  /** The ids of the cards that a job holds. */
  Set<String> busy();

  /** Makes the scheduler agree with the verdicts. */
  void enforce();
}
