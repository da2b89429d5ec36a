package gpukeeper.source.demo;

/** What runs on a pair of simulated GPUs, as smooth or stepping functions of time in seconds. */
enum Workload {
  /** Steps near the power limit, with a pause for a checkpoint every 45 s. */
  TRAINING {
    @Override
    double load(double t) {
      return t % 45 > 41 ? 0.05 : t % 1.7 < 0.25 ? 0.7 : 0.98;
    }

    @Override
    double memory(double t) {
      return 0.86;
    }
  },
  /** Requests that swell and ebb, with bursts far shorter than any scrape interval. */
  INFERENCE {
    @Override
    double load(double t) {
      return t % 7 < 0.3 ? 1 : 0.35 + 0.2 * Math.sin(t / 17);
    }

    @Override
    double memory(double t) {
      return 0.55 + 0.08 * Math.sin(t / 17);
    }
  },
  /** One job of 70 s after another. */
  BATCH {
    @Override
    double load(double t) {
      return t % 80 > 70 ? 0 : 0.75;
    }

    @Override
    double memory(double t) {
      return t % 80 > 70 ? 0 : 0.2 + t % 80 / 200;
    }
  },
  /** A notebook that holds memory and now and then computes. */
  INTERACTIVE {
    @Override
    double load(double t) {
      return (t + 20) % 31 < 4 ? 0.6 : 0;
    }

    @Override
    double memory(double t) {
      return 0.12;
    }
  };

  /** Utilisation, from 0 to 1. */
  abstract double load(double t);

  /** The share of memory in use. */
  abstract double memory(double t);
}
