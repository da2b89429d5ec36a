package gpukeeper.scheduler.slurm;

import java.time.Instant;
import java.util.Set;

/**
 * A job that waits for one node, or has part of it.
 *
 * @param waitsFor Slurm's reason why a pending job has not started
 * @param gpus its indices on this node
 * @param shards the indices on this node of which it has shards
 * @param cores how many it has on this node
 */
public record SlurmJob(
    long id,
    boolean pending,
    String waitsFor,
    String comment,
    Instant start,
    Set<Integer> gpus,
    Set<Integer> shards,
    int cores,
    boolean spansNodes,
    Terms terms) {

  /**
   * How it was submitted.
   *
   * @param gpuType empty if it named none
   * @param limited whether it has a time limit
   */
  public record Terms(
      String gpuType, boolean batch, boolean requeueable, boolean limited, int restarts) {}
}
