package gpukeeper.jobs;

import org.jspecify.annotations.Nullable;

/** Numbers as records hold them. */
final class Figures {
  private Figures() {}

  /** To a thousandth, or null for one that is not known. */
  static @Nullable Double rounded(double value) {
    return Double.isFinite(value) ? Double.valueOf(Math.rint(value * 1000) / 1000) : null;
  }
}
