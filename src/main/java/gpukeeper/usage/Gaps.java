package gpukeeper.usage;

/** Says why an allocation that goes into a report lacks something. */
final class Gaps {
  private Gaps() {}

  static void explain(Allocation allocation, QueryLog log) {
    if (allocation.span().running()) {
      log.note("A running job's time since its node last reported has no figures yet.");
    }
    if (allocation.attempt() == 0) {
      log.note(
          "Earlier attempts are not on record, so their time has no figures and no node. The access"
              + " point keeps them if JOB_EPOCH_HISTORY is set, up to MAX_EPOCH_HISTORY_LOG.");
    }
    if (allocation.held() == 0) {
      log.note(
          "The scheduler does not say how much of a GPU some jobs without figures held, so their"
              + " hours are left out.");
    }
  }
}
