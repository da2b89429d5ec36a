package gpukeeper.util;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The one clock of all periodic work. Tasks fall due on the same ticks, so that one wake-up serves
 * them all, and two threads take the ticks by turns. Any task may block for good: it keeps its
 * thread, the other one calls in a new partner, and no task ever runs beside itself.
 */
public final class Timetable implements AutoCloseable {
  /** The pause of a task that runs only when it is {@link Task#soon asked to}. */
  public static final Duration ON_DEMAND = Duration.ofDays(10_000);

  /** The pause that ends with the next {@link #round}, however long the run took. */
  public static final Duration NEXT_ROUND = Duration.ZERO;

  private static final long LONGEST_TICK = Duration.ofMillis(100).toNanos();

  /** Between two runs on demand, so that a flood of news is taken in batches. */
  private static final long BREATH = Duration.ofMillis(40).toNanos();

  private static final int QUICK_RUNS_TO_REJOIN = 30;

  /** An exception that it lets out ends its thread and its task. */
  public interface Work {
    /** Returns the pause until the next run, which comes at the last tick within it. */
    Duration run();
  }

  /**
   * Tasks that run one after the other. One that outlasts the patience is waited for no longer, and
   * goes last until it is quick again. The least patient lane is served first.
   */
  public static final class Lane {
    private final long patience;
    private @Nullable Task holder;

    public Lane(Duration patience) {
      this.patience = patience.toNanos();
    }

    private boolean isFree(long now) {
      return holder == null || now - holder.began > patience;
    }
  }

  private final long origin = System.nanoTime();
  private final long tick;
  private final long round;
  private final List<Task> tasks = new ArrayList<>();
  private final List<Worker> waiting = new ArrayList<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(work -> Threads.unstarted("timetable", work));
  private int running;
  private volatile boolean closed;

  /** A round of this length is a whole number of ticks. */
  public Timetable(Duration interval) {
    long ticks = (interval.toNanos() - 1) / LONGEST_TICK + 1;
    tick = interval.toNanos() / ticks;
    round = ticks * tick;
  }

  /** The task waits for its first {@link Task#soon}. */
  public synchronized Task add(Lane lane, Work work) {
    Task task = new Task(lane, work);
    tasks.add(task);
    tasks.sort(Comparator.comparingLong(each -> each.lane.patience));
    return task;
  }

  /** The same, in a lane of its own. */
  public Task add(Work work) {
    return add(new Lane(Duration.ofSeconds(1)), work);
  }

  /** Since the first tick. */
  public long nanos() {
    return System.nanoTime() - origin;
  }

  public long round() {
    return nanos() / round;
  }

  public boolean isClosed() {
    return closed;
  }

  /** Returns at once. No run begins afterwards. */
  @Override
  public synchronized void close() {
    closed = true;
    waiting.forEach(Worker::wake);
    threads.shutdown();
  }

  /** Null if nothing is due. The worker is then one of the two that wait, or is let go. */
  private synchronized @Nullable Task take(Worker worker) {
    waiting.remove(worker);
    worker.turn = Worker.NO_TURN;
    long now = nanos();
    Task task = closed ? null : nextDue(now);
    if (task == null) {
      if (!closed && waiting.size() < 2) {
        worker.waitUntil(nextTurn(now));
      }
      return null;
    }
    task.begin(now);
    // Others would otherwise wait a tick for each task that hangs.
    if (running > 1 && nextDue(now) != null) {
      callWorker();
    } else if (waiting.isEmpty()) {
      hire(lastTick(now) + tick);
    }
    return task;
  }

  // By index here and below, since an iterator would be garbage at every tick.
  private @Nullable Task nextDue(long now) {
    Task next = null;
    for (int i = 0; i < tasks.size(); i++) {
      Task task = tasks.get(i);
      if (task.due <= now
          && !task.underWay
          && (task.isSlow() || task.lane.isFree(now))
          && (next == null || task.goesBefore(next))) {
        next = task;
      }
    }
    return next;
  }

  /** When work is next due, or a tick later if the other thread wakes for that. */
  private long nextTurn(long now) {
    long turn = now + ON_DEMAND.toNanos();
    for (int i = 0; i < tasks.size(); i++) {
      Task task = tasks.get(i);
      if (!task.underWay) {
        turn = Math.min(turn, task.due > now ? task.due : lastTick(now) + tick);
      }
    }
    return !waiting.isEmpty() && waiting.get(0).turn == turn ? lastTick(turn) + tick : turn;
  }

  private long lastTick(long time) {
    return time - time % tick;
  }

  private void callWorker() {
    if (!waiting.isEmpty()) {
      waiting.get(waiting.size() - 1).wake();
    } else if (!closed) {
      hire(0);
    }
  }

  private void hire(long turn) {
    Worker worker = new Worker();
    worker.waitUntil(turn);
    threads.execute(worker);
  }

  /** Work and its place in the timetable. */
  public final class Task {
    private final Lane lane;
    private final Work work;
    private long due = Long.MAX_VALUE;
    private long began = -BREATH;
    private boolean underWay;
    private int slowFor;

    private Task(Lane lane, Work work) {
      this.lane = lane;
      this.work = work;
    }

    /** Has it run at once, or once more if it is under way. It never blocks. */
    public void soon() {
      synchronized (Timetable.this) {
        long wanted = Math.max(nanos(), began + BREATH);
        if (wanted < due) {
          due = wanted;
          if (!underWay) {
            callWorker();
          }
        }
      }
    }

    /** A run that is under way goes on to its end. */
    public void cancel() {
      synchronized (Timetable.this) {
        tasks.remove(this);
      }
    }

    private boolean isSlow() {
      return slowFor > 0;
    }

    /** The longest wait counts within a lane, or its last task would starve when time is short. */
    private boolean goesBefore(Task earlierInList) {
      return isSlow() != earlierInList.isSlow()
          ? !isSlow()
          : (isSlow() || lane == earlierInList.lane) && due < earlierInList.due;
    }

    private void begin(long now) {
      began = now;
      due = Long.MAX_VALUE;
      underWay = true;
      running++;
      if (!isSlow()) {
        lane.holder = this;
      }
    }

    private void run() {
      long pause = work.run().toNanos();
      synchronized (Timetable.this) {
        long now = nanos();
        long next = pause == 0 ? now - now % round + round : lastTick(now + Math.max(pause, tick));
        due = Math.min(due, next);
        slowFor = now - began > lane.patience ? QUICK_RUNS_TO_REJOIN : Math.max(0, slowFor - 1);
        underWay = false;
        running--;
        if (lane.holder == this) {
          lane.holder = null;
        }
      }
    }
  }

  private final class Worker implements Runnable {
    private static final long NO_TURN = -1;

    private volatile @Nullable Thread thread;
    private volatile long turn;

    @Override
    public void run() {
      thread = Thread.currentThread();
      while (turn != NO_TURN) {
        serve();
      }
    }

    /** A method of its own, since the JIT takes hours to compile a loop that turns this slowly. */
    private void serve() {
      for (long left = turn - nanos(); left > 0; left = turn - nanos()) {
        LockSupport.parkNanos(left);
      }
      for (Task task = take(this); task != null; task = take(this)) {
        task.run();
      }
    }

    void waitUntil(long time) {
      turn = time;
      waiting.add(this);
    }

    void wake() {
      turn = 0;
      LockSupport.unpark(thread);
    }
  }
}
