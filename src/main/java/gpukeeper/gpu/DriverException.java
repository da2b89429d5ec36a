package gpukeeper.gpu;

import gpukeeper.gpu.DriverStatus.Cause;

/** The driver cannot be used. The message names the cause and the remedy. */
public class DriverException extends Exception {
  public final Cause kind;

  public DriverException(String message) {
    this(Cause.UNAVAILABLE, message);
  }

  public DriverException(Cause kind, String message) {
    super(message);
    this.kind = kind;
  }
}
