package gpukeeper.source.demo;

/** What runs on a pair of simulated GPUs, as smooth or stepping functions of time in seconds. */
enum Workload {
  /** Steps near the power limit, with a pause for a checkpoint every 45 s. */
  TRAINING,
  /** Requests that swell and ebb, with bursts far shorter than any scrape interval. */
  INFERENCE,
  /** One job of 70 s after another. */
  BATCH,
  /** A notebook that holds memory and now and then computes. */
  INTERACTIVE;

  /** Utilisation, from 0 to 1. */
  double load(double t) {
    return switch (this) {
      case TRAINING -> t % 45 > 41 ? 0.05 : t % 1.7 < 0.25 ? 0.7 : 0.98;
      case INFERENCE -> t % 7 < 0.3 ? 1 : 0.35 + 0.2 * Math.sin(t / 17);
      case BATCH -> t % 80 > 70 ? 0 : 0.75;
      case INTERACTIVE -> (t + 20) % 31 < 4 ? 0.6 : 0;
    };
  }

  /** The share of memory in use. */
  double memory(double t) {
    return switch (this) {
      case TRAINING -> 0.86;
      case INFERENCE -> 0.55 + 0.08 * Math.sin(t / 17);
      case BATCH -> t % 80 > 70 ? 0 : 0.2 + t % 80 / 200;
      case INTERACTIVE -> 0.12;
    };
  }
}
