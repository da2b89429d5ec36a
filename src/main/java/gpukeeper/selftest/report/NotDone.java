package gpukeeper.selftest.report;

/** Why a phase, or a part of one, was not done. {@link Phases} takes it as the outcome. */
final class NotDone extends RuntimeException {
  /** False if it does not apply to this machine or these flags. */
  final boolean failure;

  private NotDone(boolean failure, String why) {
    super(why);
    this.failure = failure;
  }

  static NotDone failed(String why) {
    return new NotDone(true, why);
  }

  static NotDone skipped(String why) {
    return new NotDone(false, why);
  }

  String why() {
    return String.valueOf(getMessage());
  }
}
