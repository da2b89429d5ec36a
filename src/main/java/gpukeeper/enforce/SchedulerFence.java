package gpukeeper.enforce;

import gpukeeper.enforce.heal.HealPolicy;

/** A scheduler that can be made to agree with the verdicts. */
public interface SchedulerFence {
  /**
   * Compares the verdicts with the scheduler's real state, makes the least change, and reads it
   * back. It may be killed at any point and run again. In a dry run nothing changes, so there is
   * nothing to read back.
   *
   * @throws EnforceException unless the scheduler now agrees
   */
  void enforce(NodeVerdicts verdicts, Orders orders, Actions actions, Journal journal);

  HealPolicy healPolicy();

  /** Changes nothing. It is asked only while something is to be tested or healed. */
  Standing look(NodeVerdicts verdicts, Actions actions);

  /** Asks for a reboot of the node, which a look has just shown to be {@link Standing#empty}. */
  void reboot(NodeVerdicts verdicts, Actions actions);
}
