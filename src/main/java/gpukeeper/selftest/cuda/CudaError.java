package gpukeeper.selftest.cuda;

import java.util.Arrays;
import java.util.Optional;

/** The values of {@code CUresult} that have a known cause, without their {@code CUDA_ERROR_}. */
enum CudaError {
  // Our kernels are right and take milliseconds, so each of these is the card's doing.
  ECC_UNCORRECTABLE(214),
  NVLINK_UNCORRECTABLE(220),
  CONTAINED(226),
  ILLEGAL_ADDRESS(700),
  LAUNCH_TIMEOUT(702),
  HARDWARE_STACK_ERROR(714),
  ILLEGAL_INSTRUCTION(715),
  MISALIGNED_ADDRESS(716),
  INVALID_ADDRESS_SPACE(717),
  INVALID_PC(718),
  LAUNCH_FAILED(719),

  OUT_OF_MEMORY(2, "Free memory on the card and on the host, and try again."),
  STUB_LIBRARY(34, "Take the CUDA toolkit's stubs folder out of LD_LIBRARY_PATH."),
  DEVICE_UNAVAILABLE(46, Remedies.MODE),
  NO_DEVICE(
      100,
      "Check that `nvidia-smi -L` lists the card for this user, that CUDA_VISIBLE_DEVICES and the"
          + " cgroup allow it, and that a card in MIG mode has an instance."),
  INVALID_DEVICE(101, Remedies.MODE),
  DEVICE_NOT_LICENSED(102, "Give the vGPU its licence."),
  NO_BINARY_FOR_GPU(209, Remedies.TOO_OLD),
  PEER_ACCESS_UNSUPPORTED(217, "See `nvidia-smi topo -p2p n`."),
  INVALID_PTX(218, Remedies.TOO_OLD),
  JIT_COMPILER_NOT_FOUND(221, "Install the driver's libnvidia-ptxjitcompiler."),
  OPERATING_SYSTEM(304, Remedies.DEVICES),
  NOT_PERMITTED(800, Remedies.DEVICES),
  SYSTEM_NOT_READY(802, "Start nvidia-fabricmanager."),
  SYSTEM_DRIVER_MISMATCH(803, Remedies.VERSIONS),
  COMPAT_NOT_SUPPORTED_ON_DEVICE(804, Remedies.VERSIONS),
  UNKNOWN(999, Remedies.DEVICES);

  final int code;

  /** Empty where the card is at fault. */
  final String remedy;

  CudaError(int code) {
    this(code, "");
  }

  CudaError(int code, String remedy) {
    this.code = code;
    this.remedy = remedy;
  }

  static Optional<CudaError> of(int code) {
    return Arrays.stream(values()).filter(error -> error.code == code).findFirst();
  }

  private static final class Remedies {
    static final String MODE =
        "The card may be prohibited or in exclusive use: see `nvidia-smi -q -d COMPUTE,PIDS`.";
    static final String TOO_OLD = "The kernels need a card of compute capability 5.0 or later.";
    static final String DEVICES =
        "Check that the nvidia_uvm module is loaded, and that this user may open /dev/nvidia*.";
    static final String VERSIONS =
        "Use the libcuda that belongs to the loaded kernel module, or reboot after an upgrade.";
  }
}
