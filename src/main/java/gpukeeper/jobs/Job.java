package gpukeeper.jobs;

import gpukeeper.util.Clock;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job on this node, as its scheduler describes it. Its times are those of {@link
 * Clock#nanos}, so that setting the calendar changes no bill.
 *
 * @param key tells this run from every other on this node, and stays the same when the daemon
 *     restarts
 * @param end the last time at which it is known to have run, once it is over
 * @param goneBy the first time at which it is known to have been over
 */
public record Job(
    String scheduler,
    String key,
    Names names,
    List<Holding> gpus,
    long start,
    long end,
    long goneBy) {
  /** The end of a job that has none yet. */
  public static final long RUNNING = Long.MAX_VALUE;

  /**
   * Whose a job is, and where. Each is empty if the scheduler has no such thing, or has not said.
   *
   * @param id what users call it
   * @param slot the scheduler's name for its share of the node
   * @param account Slurm's account, HTCondor's accounting group, or a pod's namespace
   * @param globalId tells it from every other job of the cluster, and is the same on all its nodes
   */
  public record Names(
      String id, String owner, String slot, String account, String partition, String globalId) {
    private static final int LONGEST = 200;

    public Names {
      id = Text.oneLine(id, LONGEST);
      owner = Text.oneLine(owner, LONGEST);
      slot = Text.oneLine(slot, LONGEST);
      account = Text.oneLine(account, LONGEST);
      partition = Text.oneLine(partition, LONGEST);
      globalId = Text.oneLine(globalId, LONGEST);
    }
  }

  /**
   * A GPU that the job was given.
   *
   * @param migUuid the instance, if it was given only that
   */
  public record Holding(String uuid, @Nullable String migUuid) {
    public Holding {
      Objects.requireNonNull(uuid);
    }

    public Holding(String uuid) {
      this(uuid, null);
    }

    /** What the job knows it by. */
    String name() {
      return migUuid != null ? migUuid : uuid;
    }
  }

  public Job {
    Objects.requireNonNull(scheduler);
    Objects.requireNonNull(key);
    // Two shares of one GPU are still one GPU.
    gpus = List.copyOf(gpus).stream().distinct().toList();
    end = Math.max(start, end);
    goneBy = Math.max(end, goneBy);
  }

  public static Job running(
      String scheduler, String key, Names names, List<Holding> gpus, long start) {
    return new Job(scheduler, key, names, gpus, start, RUNNING, RUNNING);
  }

  public boolean isRunning() {
    return end == RUNNING;
  }

  public Job endedAt(long time) {
    return endedBetween(time, time);
  }

  /**
   * For an end that nobody saw. It is billed up to {@code earliest}, or to the last time that it
   * was listed as running if that is later. The rest up to {@code latest} lowers its coverage.
   */
  public Job endedBetween(long earliest, long latest) {
    return new Job(scheduler, key, names, gpus, start, earliest, latest);
  }
}
