package gpukeeper.jobs;

import gpukeeper.util.Text;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job on this node, as its scheduler describes it.
 *
 * @param key tells this run from every other on this node, and stays the same when the daemon
 *     restarts
 * @param id what users call it; empty while that is not known
 * @param slot the scheduler's name for its share of the node; may be empty
 * @param end null while it runs
 */
public record Job(
    String scheduler,
    String key,
    String id,
    String owner,
    String slot,
    List<Holding> gpus,
    Instant start,
    @Nullable Instant end) {
  private static final int LONGEST_NAME = 200;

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
  }

  public Job {
    Objects.requireNonNull(scheduler);
    Objects.requireNonNull(key);
    Objects.requireNonNull(start);
    id = Text.oneLine(id, LONGEST_NAME);
    owner = Text.oneLine(owner, LONGEST_NAME);
    slot = Text.oneLine(slot, LONGEST_NAME);
    // Two shares of one GPU are still one GPU.
    gpus = List.copyOf(gpus).stream().distinct().toList();
  }

  Job with(List<Holding> held, Instant since) {
    return new Job(scheduler, key, id, owner, slot, held, since, end);
  }

  public Job endedAt(Instant time) {
    return new Job(
        scheduler, key, id, owner, slot, gpus, start, time.isBefore(start) ? start : time);
  }
}
