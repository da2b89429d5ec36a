package gpukeeper.enforce;

/** The scheduler could not be made to agree. The message names the cause and the remedy. */
public final class EnforceException extends RuntimeException {
  public EnforceException(String message) {
    super(message);
  }
}
