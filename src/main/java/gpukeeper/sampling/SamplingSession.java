package gpukeeper.sampling;

import gpukeeper.gpu.GpuSource;
import gpukeeper.util.Clock;
import gpukeeper.util.Threads;
import gpukeeper.util.Timetable;
import gpukeeper.util.Timetable.Lane;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The sampling of one driver session: a poller for each card, and the two lanes that visit them.
 */
final class SamplingSession {
  /** Whatever the interval: a card that waits for hung ones would be taken for silent itself. */
  private static final Duration PATIENCE = Duration.ofMillis(50);

  private static final Duration LONGEST_PAUSE = Duration.ofMillis(1200);
  private static final Duration SECOND = Duration.ofSeconds(1);

  private final List<DevicePoller> pollers = new ArrayList<>();
  private final AtomicInteger visits = new AtomicInteger();
  private final GpuSource.Session session;
  private final Clock clock;
  private final AwakeClock awake;
  private final AtomicLong lastSampleMillis;
  private volatile boolean paused;
  private final AtomicLong lastMissedRound = new AtomicLong();
  private final List<Timetable.Task> tasks = new ArrayList<>();

  SamplingSession(
      GpuSource.Session session,
      GpuSeriesStore store,
      Duration interval,
      Clock clock,
      AwakeClock awake,
      AtomicLong lastSampleMillis,
      Runnable onChange) {
    store.releaseAll();
    List<? extends GpuSource.Device> devices = session.devices();
    DriverShare fastShare = DriverShare.ofFastLane(devices.size());
    DriverShare slowShare = DriverShare.ofSlowLane(devices.size());
    StartProgress start = new StartProgress(devices.size(), awake.nanos());
    for (GpuSource.Device device : devices) {
      pollers.add(
          new DevicePoller(
              pollers.size(),
              device,
              store,
              interval,
              clock,
              awake,
              start,
              fastShare,
              slowShare,
              onChange));
    }

    this.session = session;
    this.clock = clock;
    this.awake = awake;
    this.lastSampleMillis = lastSampleMillis;
  }

  void visitFast(int gpu) {
    visits.incrementAndGet();
    noteSample(!paused && pollers.get(gpu).visitFast());
    visits.decrementAndGet();
  }

  void visitInBackground(int gpu, long round) {
    visits.incrementAndGet();
    noteSample(!paused && pollers.get(gpu).visitInBackground(round));
    visits.decrementAndGet();
  }

  private void noteSample(boolean completed) {
    if (completed) {
      lastSampleMillis.set(clock.millis());
    }
  }

  void start(Timetable timetable, AtomicLong overruns) {
    Lane fast = new Lane(PATIENCE);
    Lane slow = new Lane(SECOND.dividedBy(2));
    long[] leftIn = new long[pollers.size()];
    Arrays.fill(leftIn, timetable.round());
    for (int index = 0; index < pollers.size(); index++) {
      int gpu = index;
      tasks.add(
          timetable.add(
              fast,
              () -> {
                countMissed(leftIn[gpu], timetable.round(), overruns);
                visitFast(gpu);
                leftIn[gpu] = timetable.round();
                return Timetable.NEXT_ROUND;
              }));
      tasks.add(
          timetable.add(
              slow,
              () -> {
                visitInBackground(gpu, timetable.nanos() / SECOND.toNanos());
                return SECOND;
              }));
    }
    // It runs even while every card hangs.
    tasks.add(
        timetable.add(
            () -> {
              keepAwake();
              return SECOND;
            }));
    tasks.forEach(Timetable.Task::soon);
  }

  /** Rounds in which a card waited in vain for its turn. Each counts once, and is not made up. */
  private void countMissed(long leftIn, long round, AtomicLong overruns) {
    if (round - leftIn > 1) {
      long counted = lastMissedRound.getAndAccumulate(round - 1, Math::max);
      overruns.addAndGet(Math.max(0, round - 1 - Math.max(leftIn, counted)));
    }
  }

  void keepAwake() {
    awake.keepAwake();
  }

  GpuSource.Session session() {
    return session;
  }

  List<DevicePoller> pollers() {
    return pollers;
  }

  boolean anyStuck() {
    return pollers.stream().anyMatch(DevicePoller::stuck);
  }

  /** Whether the handles seem dead: the driver says so, or several cards err and none answers. */
  boolean driverGone() {
    List<ContactTracker> left =
        pollers.stream().map(poller -> poller.contact).filter(card -> !card.refused()).toList();
    return left.stream().allMatch(ContactTracker::erring)
        && (left.size() > 1 || left.stream().anyMatch(ContactTracker::driverGone));
  }

  /** Whether all visits end soon once no new one starts. If one does not, sampling goes on. */
  boolean pause() {
    paused = true;
    paused = Threads.await(() -> visits.get() == 0, Duration.ofMillis(5), LONGEST_PAUSE);
    return paused;
  }

  /** Follows a {@link #pause} that succeeded, so no thread is in the driver. */
  void stop() {
    tasks.forEach(Timetable.Task::cancel);
  }
}
