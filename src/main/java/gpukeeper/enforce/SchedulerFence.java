package gpukeeper.enforce;

/** A scheduler that can be made to agree with the verdicts. */
public interface SchedulerFence {
  /**
   * Compares the verdicts with the scheduler's real state, makes the least change, and reads it
   * back. It may be killed at any point and run again. In a dry run nothing changes, so there is
   * nothing to read back.
   *
   * @throws EnforceException unless the scheduler now agrees
   */
  void enforce(NodeVerdicts verdicts, Actions actions, Journal journal);
}
