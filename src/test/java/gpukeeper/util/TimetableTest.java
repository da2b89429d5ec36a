package gpukeeper.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class TimetableTest {
  private static final Duration PERIOD = Duration.ofMillis(10);

  private final Timetable timetable = new Timetable(PERIOD);
  private final Timetable.Lane lane = new Timetable.Lane(Duration.ofMillis(50));
  private final Set<Integer> blocked = ConcurrentHashMap.newKeySet();
  private final AtomicIntegerArray runs = new AtomicIntegerArray(40);
  private final AtomicInteger inside = new AtomicInteger();

  @AfterEach
  void stop() {
    timetable.close();
    blocked.clear();
  }

  @Test
  void tasksOfALaneRunOneAtATime() {
    Timetable.Lane patient = new Timetable.Lane(Duration.ofHours(1));
    AtomicInteger most = new AtomicInteger();
    for (int task = 0; task < 3; task++) {
      int own = task;
      timetable
          .add(
              patient,
              () -> {
                most.accumulateAndGet(inside.incrementAndGet(), Math::max);
                Threads.pause(PERIOD.multipliedBy(2));
                inside.decrementAndGet();
                runs.incrementAndGet(own);
                return PERIOD.multipliedBy(10);
              })
          .soon();
    }
    waitUntil(() -> runs.get(0) > 3 && runs.get(1) > 3 && runs.get(2) > 3);
    assertThat(most).hasValue(1);
  }

  @Test
  void theLastTaskOfAnOverfullLaneGetsItsTurn() {
    Timetable.Lane patient = new Timetable.Lane(Duration.ofHours(1));
    for (int task = 0; task < 4; task++) {
      int own = task;
      timetable
          .add(
              patient,
              () -> {
                Threads.pause(PERIOD);
                run(own);
                return Timetable.NEXT_ROUND;
              })
          .soon();
    }
    waitUntil(() -> runs.get(0) > 20);
    assertThat(runs.get(3)).isGreaterThan(15);
  }

  @Test
  void aTaskThatHangsIsNotRunAgainAndHoldsUpNoOther() {
    blocked.addAll(List.of(0, 2));
    IntStream.range(0, 4).forEach(task -> start(lane, task));
    waitUntil(() -> runs.get(1) > 30 && runs.get(3) > 30);
    assertThat(List.of(runs.get(0), runs.get(2))).containsOnly(1);
    blocked.clear();
    waitUntil(() -> runs.get(0) > 30 && runs.get(2) > 30);
  }

  @Test
  void otherLanesDoNotWaitForEveryTaskOfALaneToHang() {
    Timetable.Lane hanging = new Timetable.Lane(Duration.ofMillis(500));
    for (int task = 1; task < 40; task++) {
      blocked.add(task);
      start(hanging, task);
    }
    start(new Timetable.Lane(Duration.ofSeconds(1)), 0);
    waitUntil(() -> runs.get(0) > 10);
    assertThat(runs.get(39)).isZero();
  }

  @Test
  void newsDuringARunBringsOneMoreRun() {
    blocked.add(0);
    Timetable.Task task =
        timetable.add(
            () -> {
              run(0);
              return Timetable.ON_DEMAND;
            });
    task.soon();
    waitUntil(() -> runs.get(0) == 1);
    task.soon();
    task.soon();
    blocked.clear();
    waitUntil(() -> runs.get(0) == 2);
    start(lane, 1);
    waitUntil(() -> runs.get(1) > 20);
    assertThat(runs.get(0)).isEqualTo(2);
  }

  @Test
  void aCancelledTaskRunsNoMore() {
    blocked.add(0);
    Timetable.Task task = start(lane, 0);
    waitUntil(() -> runs.get(0) == 1);
    task.cancel();
    blocked.clear();
    start(lane, 1);
    waitUntil(() -> runs.get(1) > 20);
    assertThat(runs.get(0)).isOne();
  }

  @Test
  void closingEndsItsThreads() {
    Set<Thread> used = ConcurrentHashMap.newKeySet();
    timetable
        .add(
            () -> {
              used.add(Thread.currentThread());
              return PERIOD;
            })
        .soon();
    waitUntil(() -> used.size() >= 2);
    timetable.close();
    waitUntil(() -> used.stream().noneMatch(Thread::isAlive));
  }

  private Timetable.Task start(Timetable.Lane in, int number) {
    Timetable.Task task =
        timetable.add(
            in,
            () -> {
              run(number);
              return PERIOD;
            });
    task.soon();
    return task;
  }

  private void run(int number) {
    runs.incrementAndGet(number);
    while (blocked.contains(number)) {
      Threads.pause(PERIOD);
    }
  }

  private static void waitUntil(Callable<Boolean> done) {
    await()
        .dontCatchUncaughtExceptions()
        .pollInterval(PERIOD)
        .atMost(Duration.ofSeconds(30))
        .until(done);
  }
}
