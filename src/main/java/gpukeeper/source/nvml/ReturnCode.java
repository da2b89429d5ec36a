package gpukeeper.source.nvml;

import gpukeeper.gpu.Answer;

/** NVML's return codes, under the names that follow {@code NVML_ERROR_}, and what each means. */
enum ReturnCode {
  SUCCESS(0, Answer.OK),
  UNINITIALIZED(1, Answer.DRIVER_GONE),
  // How old drivers refuse a field id or a link that they do not know.
  INVALID_ARGUMENT(2, Answer.UNSUPPORTED),
  NOT_SUPPORTED(3, Answer.UNSUPPORTED),
  NO_PERMISSION(4, Answer.DENIED),
  NOT_FOUND(6, Answer.NO_DATA),
  INSUFFICIENT_SIZE(7, Answer.NO_DATA),
  INSUFFICIENT_POWER(8, Answer.NO_POWER),
  DRIVER_NOT_LOADED(9, Answer.DRIVER_GONE),
  TIMEOUT(10, Answer.NO_DATA),
  IRQ_ISSUE(11, Answer.NO_INTERRUPTS),
  FUNCTION_NOT_FOUND(13, Answer.UNSUPPORTED),
  CORRUPTED_INFOROM(14, Answer.BAD_INFOROM),
  GPU_IS_LOST(15, Answer.LOST),
  RESET_REQUIRED(16, Answer.RESET_REQUIRED),
  OPERATING_SYSTEM(17, Answer.DENIED),
  LIB_RM_VERSION_MISMATCH(18, Answer.DRIVER_GONE),
  IN_USE(19, Answer.ERROR),
  MEMORY(20, Answer.NO_DATA),
  NO_DATA(21, Answer.NO_DATA),
  VGPU_ECC_NOT_SUPPORTED(22, Answer.UNSUPPORTED),
  ARGUMENT_VERSION_MISMATCH(25, Answer.UNSUPPORTED),
  DEPRECATED(26, Answer.UNSUPPORTED),
  NOT_READY(27, Answer.NO_DATA),
  UNKNOWN(999, Answer.ERROR);

  private static final ReturnCode[] ALL = values();

  final int number;
  final Answer answer;

  ReturnCode(int number, Answer answer) {
    this.number = number;
    this.answer = answer;
  }

  /** Any code that is not listed counts as {@link #UNKNOWN}. */
  static ReturnCode of(int number) {
    for (ReturnCode code : ALL) {
      if (code.number == number) {
        return code;
      }
    }
    return UNKNOWN;
  }

  boolean ok() {
    return this == SUCCESS;
  }

  boolean unsupported() {
    return answer == Answer.UNSUPPORTED;
  }

  /** The driver has the figure, and will not give it to this process. */
  boolean refused() {
    return answer == Answer.DENIED;
  }

  /** False for the codes that a sound card gives in the normal run of things. */
  boolean isError() {
    return !ok() && !unsupported() && this != NOT_FOUND && this != INSUFFICIENT_SIZE;
  }

  @Override
  public String toString() {
    return name() + " (" + number + ")";
  }
}
