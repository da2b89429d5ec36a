package gpukeeper.scheduler.htcondor;

/** The one rule for a job's account, so that the nodes' records and {@code usage} agree. */
public final class AccountingGroup {
  private AccountingGroup() {}

  /** The group of {@code GROUP.USER}, where both may have dots. Empty if there is only a user. */
  public static String withoutUser(String submitter, String owner) {
    int end =
        submitter.equals(owner) || submitter.endsWith("." + owner)
            ? submitter.length() - owner.length() - 1
            : submitter.lastIndexOf('.');
    return submitter.substring(0, Math.max(0, end));
  }
}
