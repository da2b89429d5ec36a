package gpukeeper.selftest.report;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import java.time.Duration;

/**
 * How long the measurements take.
 *
 * @param patience the time after which one driver call counts as hung
 * @param settle the time for means to follow a new load, and for a new daemon to calm down
 * @param rounds how long calls are timed
 * @param capture how long the capture is
 * @param watch how long each tier's sensors are read, and the daemon runs before its verdict counts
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
  static final Lengths FULL =
      new Lengths(
          ofSeconds(15), ofSeconds(3), ofSeconds(6), ofSeconds(12), ofSeconds(10), ofSeconds(5), 8);
  static final Lengths QUICK =
      new Lengths(
          ofSeconds(5), Duration.ZERO, ofMillis(200), ofSeconds(3), ofMillis(200), ofMillis(50), 2);
}
