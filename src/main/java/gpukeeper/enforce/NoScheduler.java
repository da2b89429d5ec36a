package gpukeeper.enforce;

import gpukeeper.enforce.heal.HealPolicy;

/** A node on which {@code enforce} only runs the tests that the gate asks for. */
public final class NoScheduler implements SchedulerFence {
  @Override
  public void enforce(NodeVerdicts verdicts, Orders orders, Actions actions, Journal journal) {
    actions.note("No scheduler is enabled, so no job is kept off a fenced GPU.");
  }

  @Override
  public HealPolicy healPolicy() {
    return HealPolicy.OFF;
  }

  @Override
  public Standing look(NodeVerdicts verdicts, Actions actions) {
    return Standing.FREE;
  }

  @Override
  public void reboot(NodeVerdicts verdicts, Actions actions) {
    throw new EnforceException("Only a scheduler's node is rebooted.");
  }
}
