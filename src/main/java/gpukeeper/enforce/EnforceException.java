package gpukeeper.enforce;

/** The scheduler could not be made to agree. The message names the problem and the remedy. */
public final class EnforceException extends RuntimeException {
  public final String problem;

  /** Empty if it was not given apart. */
  public final String remedy;

  /** What a program said as it refused. Empty for any other problem. */
  public final String refusal;

  public EnforceException(String message) {
    this(message, "");
  }

  public EnforceException(String problem, String remedy) {
    this(problem, remedy, "");
  }

  EnforceException(String problem, String remedy, String refusal) {
    super(remedy.isEmpty() ? problem : problem + " " + remedy);
    this.problem = problem;
    this.remedy = remedy;
    this.refusal = refusal;
  }
}
