package gpukeeper.selftest.cuda;

import gpukeeper.gpu.DriverException;

/** CUDA cannot be used, or a call of it failed. */
public final class CudaException extends DriverException {
  /** The call and its error, without the remedy. */
  public final String what;

  private final int code;

  public CudaException(String message) {
    this(message, 0);
  }

  CudaException(String what, int code) {
    super((what + " " + CudaError.of(code).map(error -> error.remedy).orElse("")).strip());
    this.what = what;
    this.code = code;
  }

  /**
   * An unknown error is what a card gives that drops off the bus, but before any work it is also
   * what a missing device file gives.
   */
  public boolean blamesCard(boolean atWork) {
    return CudaError.of(code)
        .filter(error -> error.remedy.isEmpty() || (atWork && error == CudaError.UNKNOWN))
        .isPresent();
  }

  public boolean isOutOfMemory() {
    return code == CudaError.OUT_OF_MEMORY.code;
  }
}
