package gpukeeper.sampling;

import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Visits every GPU once a period, on a grid that does not drift. One thread serves them all in a
 * round, since a thread for each doubles the cost. Two threads take the rounds by turns, so that
 * each notices when the other is stuck, without a watchdog's wake-ups. A visit that outlasts its
 * patience keeps its thread for its own GPU, and a new one goes on with the rest. So there is never
 * more than one visit to a GPU, and never more than one thread for each GPU and two besides.
 */
final class Lane {
  /** A visit may block for good. */
  interface Visit {
    void to(int gpu, long round);
  }

  /** So many quick visits in a row bring a GPU back to the shared threads. */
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
  private volatile boolean running = true;
  private @Nullable Lane neighbour;

  /** Who is in the middle of a round. */
  private @Nullable Worker active;

  private long round;
  private long awaitedRound;
  private int visiting = NOBODY;
  private long visitingSince;

  Lane(
      String name, int gpus, Duration period, Duration patience, AtomicLong overruns, Visit visit) {
    this.name = name;
    this.servedAlone = new boolean[gpus];
    this.period = period.toNanos();
    this.patience = patience.toNanos();
    this.overruns = overruns;
    this.visit = visit;
  }

  /** Checks that lane's patience too, whose own period may be long. Comes before the start. */
  void alsoWatch(Lane other) {
    neighbour = other;
  }

  synchronized void start() {
    active = hire(0);
    hire(servedAlone.length);
  }

  private Worker hire(int firstGpu) {
    Worker worker = new Worker(firstGpu);
    threads.removeIf(thread -> !thread.isAlive());
    threads.add(Threads.start(name, worker));
    return worker;
  }

  private synchronized void checkPatience(long now) {
    if (running && visiting != NOBODY && now - visitingSince > patience) {
      servedAlone[visiting] = true;
      active = hire(visiting + 1);
      visiting = NOBODY;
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

  /** Ends the worker's last visit, and begins its next. Returns that GPU, or {@link #NOBODY}. */
  private synchronized int next(Worker worker, int from) {
    if (active != worker) {
      return NOBODY;
    }
    long now = System.nanoTime();
    checkPatience(now);
    if (active != worker) {
      return NOBODY;
    }
    int gpu = from;
    while (gpu < servedAlone.length && servedAlone[gpu]) {
      gpu++;
    }
    if (gpu == servedAlone.length || !running) {
      worker.gpu = NOBODY;
      active = null;
      visiting = NOBODY;
    } else {
      worker.gpu = gpu;
      worker.round = round;
      visiting = gpu;
      visitingSince = now;
    }
    return visiting;
  }

  private synchronized long reserveRound() {
    awaitedRound = Math.max(awaitedRound, round) + 1;
    return awaitedRound;
  }

  /** Rounds that are past, or due while another is under way, are skipped and not made up. */
  private synchronized void takeTurn(Worker worker, long now) {
    checkPatience(now);
    long current = roundAt(now);
    awaitedRound = Math.max(awaitedRound, current);
    if (active == null && current > round) {
      overruns.addAndGet(current - round - 1);
      round = current;
      active = worker;
    }
  }

  private synchronized void rejoin(int gpu) {
    servedAlone[gpu] = false;
  }

  private long roundAt(long nanos) {
    return (nanos - origin) / period;
  }

  /** Returns the time. */
  private long await(long round) {
    long due = origin + round * period;
    long now = System.nanoTime();
    while (due - now > 0 && running) {
      LockSupport.parkNanos(due - now);
      now = System.nanoTime();
    }
    return now;
  }

  private final class Worker implements Runnable {
    private final int firstGpu;

    /** Still set when its round has ended, if another thread has had to finish the round. */
    private int gpu = NOBODY;

    private long round;

    Worker(int firstGpu) {
      this.firstGpu = firstGpu;
    }

    @Override
    public void run() {
      visitFrom(firstGpu);
      while (gpu == NOBODY && running) {
        serveRound();
      }
      serveAlone();
    }

    /** A method of its own, since the JIT takes hours to compile a loop that turns this slowly. */
    private void serveRound() {
      long now = await(reserveRound());
      if (neighbour != null) {
        neighbour.checkPatience(now);
      }
      takeTurn(this, now);
      visitFrom(0);
    }

    private void visitFrom(int first) {
      for (int at = next(this, first); at != NOBODY; at = next(this, at + 1)) {
        visit.to(at, round);
      }
    }

    private void serveAlone() {
      int quickVisits = 0;
      while (running) {
        if (quickVisits == QUICK_VISITS_TO_REJOIN) {
          rejoin(gpu);
          return;
        }
        long start = await(round + 1);
        round = roundAt(start);
        if (running) {
          visit.to(gpu, round);
        }
        quickVisits = System.nanoTime() - start > patience ? 0 : quickVisits + 1;
      }
    }
  }
}
