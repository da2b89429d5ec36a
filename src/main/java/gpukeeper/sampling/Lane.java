package gpukeeper.sampling;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Visits every GPU once a period, on a grid that does not drift. One thread serves them all, since
 * a thread for each doubles the cost. A visit that outlasts its patience keeps that thread for its
 * own GPU, and a new one goes on with the rest. So there is never more than one visit to a GPU, and
 * never more than one thread for each GPU and one besides.
 */
final class Lane {
  /** A visit may block for good. */
  interface Visit {
    void to(int gpu, long round);
  }

  /** So many quick visits in a row bring a GPU back to the shared thread. */
  private static final int QUICK_VISITS_TO_REJOIN = 10;

  private static final int NOBODY = -1;

  private final String name;
  private final long period;
  private final long patience;
  private final Visit visit;
  private final AtomicLong overruns;
  private final long origin = System.nanoTime();
  private final boolean[] servedAlone;
  private final List<Thread> threads = new ArrayList<>();
  private Worker shared = new Worker(0, 0);
  private volatile boolean running = true;

  Lane(
      String name, int gpus, Duration period, Duration patience, AtomicLong overruns, Visit visit) {
    this.name = name;
    this.servedAlone = new boolean[gpus];
    this.period = period.toNanos();
    this.patience = patience.toNanos();
    this.overruns = overruns;
    this.visit = visit;
  }

  synchronized void start() {
    threads.removeIf(thread -> !thread.isAlive());
    threads.add(Threads.start(name, shared));
  }

  /** Called from outside, because a blocked thread cannot notice anything. */
  synchronized void checkPatience() {
    if (running && shared.visiting != NOBODY && System.nanoTime() - shared.since > patience) {
      servedAlone[shared.visiting] = true;
      shared = new Worker(shared.round, shared.visiting + 1);
      start();
    }
  }

  synchronized void stop() {
    running = false;
    threads.forEach(LockSupport::unpark);
  }

  /** Whether every thread has left the driver for good. */
  synchronized boolean ended() {
    return threads.stream().noneMatch(Thread::isAlive);
  }

  private synchronized boolean begin(Worker worker, int gpu) {
    if (servedAlone[gpu]) {
      return false;
    }
    worker.visiting = gpu;
    worker.since = System.nanoTime();
    return true;
  }

  /** Returns whether the worker is still the shared one. */
  private synchronized boolean end(Worker worker) {
    checkPatience();
    worker.visiting = NOBODY;
    return shared == worker;
  }

  private synchronized void rejoin(int gpu) {
    servedAlone[gpu] = false;
  }

  private final class Worker implements Runnable {
    private final int firstGpu;
    private volatile long round;
    private int visiting = NOBODY;
    private long since;

    Worker(long round, int firstGpu) {
      this.round = round;
      this.firstGpu = firstGpu;
    }

    @Override
    public void run() {
      for (int from = firstGpu; running; from = 0) {
        for (int gpu = from; gpu < servedAlone.length && running; gpu++) {
          if (begin(this, gpu)) {
            visit.to(gpu, round);
            if (!end(this)) {
              serveAlone(gpu);
              return;
            }
          }
        }
        overruns.addAndGet(awaitNextRound());
      }
    }

    private void serveAlone(int gpu) {
      int quickVisits = 0;
      while (quickVisits < QUICK_VISITS_TO_REJOIN) {
        awaitNextRound();
        if (!running) {
          return;
        }
        long start = System.nanoTime();
        visit.to(gpu, round);
        quickVisits = System.nanoTime() - start > patience ? 0 : quickVisits + 1;
      }
      rejoin(gpu);
    }

    /** Rounds that are past are skipped, not made up in a burst. Returns how many. */
    private long awaitNextRound() {
      long next = Math.max(round + 1, (System.nanoTime() - origin) / period);
      long skipped = next - round - 1;
      round = next;
      long due = origin + next * period;
      for (long left = due - System.nanoTime();
          left > 0 && running;
          left = due - System.nanoTime()) {
        LockSupport.parkNanos(left);
      }
      return skipped;
    }
  }
}
