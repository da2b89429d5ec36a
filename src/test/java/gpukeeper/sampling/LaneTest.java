package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class LaneTest {
  private static final Duration PERIOD = Duration.ofMillis(10);
  private static final String NAME = "lane-under-test";

  private final AtomicLong overruns = new AtomicLong();
  private final Set<Integer> blocked = ConcurrentHashMap.newKeySet();
  private final AtomicIntegerArray visits = new AtomicIntegerArray(4);
  private final Map<Integer, Thread> lastVisitor = new ConcurrentHashMap<>();
  private Lane lane;

  @AfterEach
  void stop() {
    blocked.clear();
    lane.stop();
    waitUntil(lane::ended);
  }

  @Test
  void slowVisitsDoNotShiftTheGrid() {
    List<Long> offsets = new CopyOnWriteArrayList<>();
    long start = System.nanoTime();
    start(
        1,
        Duration.ofHours(1),
        (gpu, round) -> {
          offsets.add(System.nanoTime() - start - round * PERIOD.toNanos());
          Threads.pause(PERIOD.dividedBy(2));
        });
    waitUntil(() -> offsets.size() >= 80);
    // Sleeping a period after each visit would be 300 ms late by now. Load delays single rounds.
    List<Long> seen = List.copyOf(offsets);
    assertThat(seen).allMatch(offset -> offset >= 0);
    long early = seen.subList(0, 20).stream().min(Long::compare).orElseThrow();
    assertThat(seen.subList(60, 80)).anyMatch(offset -> offset < early + PERIOD.toNanos());
  }

  @Test
  void missedRoundsAreCountedAndNotMadeUp() {
    List<Long> rounds = new CopyOnWriteArrayList<>();
    start(
        1,
        Duration.ofHours(1),
        (gpu, round) -> {
          rounds.add(round);
          Threads.pause(round == 0 ? PERIOD.multipliedBy(10) : Duration.ZERO);
        });
    waitUntil(() -> rounds.size() >= 2);
    assertThat(rounds.get(1)).isGreaterThanOrEqualTo(10);
    assertThat(overruns.get()).isGreaterThanOrEqualTo(9);
  }

  @Test
  void stuckGpusKeepOneThreadEachAndGiveItBack() {
    blocked.addAll(List.of(0, 2));
    start(4, Duration.ofMillis(50), this::visit);
    waitUntil(() -> visits.get(1) > 30 && visits.get(3) > 30);
    assertThat(List.of(visits.get(0), visits.get(2))).containsOnly(1);
    waitUntil(() -> threads() == 4);

    blocked.addAll(List.of(1, 3));
    waitUntil(() -> threads() == 6);
    int stuckAt = visits.get(1);
    Threads.pause(PERIOD.multipliedBy(15));
    assertThat(threads()).isEqualTo(6);
    assertThat(visits.get(1)).isEqualTo(stuckAt);

    blocked.clear();
    waitUntil(() -> threads() == 2 && Set.copyOf(lastVisitor.values()).size() == 1);
  }

  @Test
  void laneHasNotEndedWhileAVisitIsStuck() {
    blocked.add(0);
    start(1, Duration.ofHours(1), this::visit);
    waitUntil(() -> visits.get(0) == 1);
    lane.stop();
    assertThat(lane.ended()).isFalse();
  }

  private void visit(int gpu, long round) {
    visits.incrementAndGet(gpu);
    lastVisitor.put(gpu, Thread.currentThread());
    while (blocked.contains(gpu)) {
      Threads.pause(PERIOD);
    }
  }

  private void start(int gpus, Duration patience, Lane.Visit visit) {
    lane = new Lane(NAME, gpus, PERIOD, patience, overruns, visit);
    lane.start();
  }

  private void waitUntil(Callable<Boolean> done) {
    await()
        .dontCatchUncaughtExceptions()
        .pollInterval(PERIOD)
        .atMost(Duration.ofSeconds(30))
        .until(done);
  }

  private static long threads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals(NAME))
        .count();
  }
}
