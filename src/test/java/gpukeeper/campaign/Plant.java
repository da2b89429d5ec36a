package gpukeeper.campaign;

/** A fault in what the daemon or a pass is given, and the promise that it must break. */
enum Plant {
  NONE(null),
  PEER_IS_NOT_FENCED(Promise.FAILED_IS_FENCED),
  SILENT_CARD_NEVER_FAILS(Promise.FAILED_IS_FENCED),
  HTCONDOR_GETS_NO_PASS(Promise.FAILED_IS_FENCED),
  BAD_CARD_FENCES_EVERY_OTHER(Promise.FENCE_HAS_CAUSE),
  ABSENT_READING_IS_ZERO(Promise.ENDS_ON_EVIDENCE),
  SILENT_BMC_IS_SOUND(Promise.ENDS_ON_EVIDENCE),
  RESTART_FORGETS_XID_COUNTS(Promise.NO_TOTAL_FALLS),
  DEATH_CLIPS_A_RECORD(Promise.NO_RECORD_IS_LOST),
  REBOOT_BUDGET_IS_TOO_HIGH(Promise.REBOOTS_KEEP_BUDGET),
  PASS_ENDS_AN_ADMINISTRATORS_DRAIN(Promise.DRAIN_STAYS);

  final Promise breaks;

  Plant(Promise breaks) {
    this.breaks = breaks;
  }
}
