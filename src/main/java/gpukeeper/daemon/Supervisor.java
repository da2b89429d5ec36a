package gpukeeper.daemon;

import gpukeeper.node.Notice;
import gpukeeper.util.Clock;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Timetable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Runs the work that the verdicts do not depend on. A part that fails or hangs becomes a notice,
 * and the daemon goes on.
 */
final class Supervisor {
  private static final Duration HUNG = Duration.ofSeconds(10);
  private static final Duration RETRY = Duration.ofSeconds(2);

  private final Timetable timetable;
  private final Clock clock;
  private final List<Part> parts = new CopyOnWriteArrayList<>();

  Supervisor(Timetable timetable, Clock clock) {
    this.timetable = timetable;
    this.clock = clock;
  }

  /**
   * The task waits for its first {@link Timetable.Task#soon}.
   *
   * @param work returns its pause. The message of an {@link IOException} is the notice, and any
   *     other exception is a bug.
   */
  Timetable.Task add(String name, Timetable.Lane lane, Callable<Duration> work) {
    Part part = new Part(name, work);
    parts.add(part);
    return timetable.add(lane, part);
  }

  Timetable.Task start(String name, Callable<Duration> work) {
    Timetable.Task task = add(name, new Timetable.Lane(HUNG), work);
    task.soon();
    return task;
  }

  List<Notice> notices() {
    List<Notice> notices = new ArrayList<>();
    long now = clock.nanos();
    for (Part part : parts) {
      String trouble =
          part.underWay && now - part.began > HUNG.toNanos()
              ? "gpukeeper's "
                  + part.name
                  + " part hangs. The rest goes on. Look for a stalled file system or a full pipe."
              : part.trouble;
      if (trouble != null) {
        notices.add(new Notice(part.name, trouble));
      }
    }
    return notices;
  }

  boolean isSound(String name) {
    return notices().stream().noneMatch(notice -> notice.code().equals(name));
  }

  private final class Part implements Timetable.Work {
    private final String name;
    private final Callable<Duration> work;
    private volatile long began;
    private volatile boolean underWay;
    private volatile @Nullable String trouble;
    private boolean traced;

    Part(String name, Callable<Duration> work) {
      this.name = name;
      this.work = work;
    }

    @Override
    public Duration run() {
      began = clock.nanos();
      underWay = true;
      try {
        Duration pause = work.call();
        trouble = null;
        return pause;
      } catch (IOException e) {
        trouble = SafeFiles.explain(e);
      } catch (Exception | LinkageError | StackOverflowError bug) {
        trouble =
            "gpukeeper's "
                + name
                + " part has failed, and is tried again. Please report this, with the log.";
        if (!traced) {
          traced = true;
          LoggerFactory.getLogger(Supervisor.class).error("The {} part failed", name, bug);
        }
      } finally {
        underWay = false;
      }
      return RETRY;
    }
  }
}
