package gpukeeper.gpu;

/** The driver cannot be used. The message names the cause and the remedy. */
public final class DriverException extends Exception {
  public DriverException(String message) {
    super(message);
  }
}
