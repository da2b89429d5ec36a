package gpukeeper.source.demo;

/** The faults that the demo can play: on which GPU, and from and until which second. */
enum Fault {
  OVERHEATING(0, 3, 120),
  LOST(2, 10, Double.POSITIVE_INFINITY),
  HANG(6, 20, 90);

  final int gpu;
  private final double from;
  private final double until;

  Fault(int gpu, double from, double until) {
    this.gpu = gpu;
    this.from = from;
    this.until = until;
  }

  boolean holds(int index, double seconds) {
    return index == gpu && seconds >= from && seconds < until;
  }
}
