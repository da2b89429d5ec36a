package gpukeeper.selftest.report;

import java.time.Duration;

/**
 * How long the measurements take.
 *
 * @param patience the time after which one driver call counts as hung
 * @param settle the time for means to follow a new load, and for a new daemon to calm down
 * @param rounds how long calls are timed
 * @param capture how long the capture is
 * @param watch how long each tier's sensors are watched, and the daemon before its verdict counts
 * @param window one measurement of a job's speed; the slow tier comes round once in it
 * @param pairs the most pairs of turns with and without the daemon
 */
record Lengths(
    Duration patience,
    Duration settle,
    Duration rounds,
    Duration capture,
    Duration watch,
    Duration window,
    int pairs) {
  static final Lengths FULL = millis(15_000, 3000, 6000, 12_000, 10_000, 5000, 8);
  static final Lengths QUICK = millis(5000, 0, 200, 3000, 200, 50, 2);

  private static Lengths millis(
      int patience, int settle, int rounds, int capture, int watch, int window, int pairs) {
    return new Lengths(
        Duration.ofMillis(patience),
        Duration.ofMillis(settle),
        Duration.ofMillis(rounds),
        Duration.ofMillis(capture),
        Duration.ofMillis(watch),
        Duration.ofMillis(window),
        pairs);
  }
}
