package gpukeeper.util;

/** A command could not do its job. The message names the cause and the remedy. */
public final class Failure extends RuntimeException {
  public static final int GENERAL = 1;
  public static final int NO_DAEMON = 3;
  public static final int USAGE = 64;
  public static final int BUG = 70;

  public final int status;

  public Failure(int status, String message) {
    super(message);
    this.status = status;
  }

  public Failure(String message) {
    this(GENERAL, message);
  }
}
