package gpukeeper.export.dcgm;

import java.util.List;

/** The unit that DCGM gives a field in, and the way there from ours or from NVML's. */
enum Unit {
  AS_IT_IS,
  MEGAHERTZ,
  PERCENT,
  MILLIJOULES,
  NANOSECONDS,
  KIBIBYTES,
  MEBIBYTES,
  /** Thousands of KiB a second. */
  LINK_RATE,
  /** Whole ones, from milliwatts. */
  WATTS,
  /** From percent. */
  RATIO,
  /** From MiB. */
  BYTES,
  /** From NVML's packed mantissa and exponent. */
  ERROR_RATE,
  COMPUTE_MODE,
  BRAND;

  private static final double MEBIBYTE = 1 << 20;

  /** By {@code nvmlBrandType_t}, in DCGM's spelling. */
  private static final List<String> BRANDS =
      List.of(
          "Unknown",
          "Quadro",
          "Tesla",
          "NVS",
          "Grid",
          "GeForce",
          "Titan",
          "NVIDIA Virtual Applications",
          "NVIDIA Virtual PC",
          "NVIDIA Virtual Compute Server",
          "NVIDIA RTX Virtual Workstation",
          "NVIDIA vGaming",
          "Quadro RTX",
          "NVIDIA RTX",
          "NVIDIA",
          "GeForce RTX",
          "Titan RTX");

  Object convert(double value) {
    return switch (this) {
      case AS_IT_IS -> value;
      case MEGAHERTZ -> Math.rint(value / 1e6);
      case PERCENT -> Math.rint(value * 100);
      case MILLIJOULES -> Math.rint(value * 1000);
      case NANOSECONDS -> Math.rint(value * 1e9);
      case KIBIBYTES -> Math.rint(value / 1024);
      case MEBIBYTES -> Math.floor(value / MEBIBYTE);
      case LINK_RATE -> Math.rint(value / 1024e3);
      case WATTS -> Math.floor(value / 1000);
      case RATIO -> value <= 100 ? value / 100 : Double.NaN;
      case BYTES -> Math.floor(value * MEBIBYTE);
      case ERROR_RATE -> ((long) value >> 8 & 0xf) / Math.pow(10, (double) ((long) value & 0xff));
      // DCGM has no "exclusive thread", so 1 is prohibited and 2 is exclusive.
      case COMPUTE_MODE -> value > 1 ? value - 1 : value;
      case BRAND -> BRANDS.get(value < BRANDS.size() ? (int) value : 0);
    };
  }
}
