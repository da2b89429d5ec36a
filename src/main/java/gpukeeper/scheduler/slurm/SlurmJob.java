package gpukeeper.scheduler.slurm;

import java.time.Instant;
import java.util.Set;

/**
 * A job that waits for one node, or has part of it.
 *
 * @param waitsFor Slurm's reason why a pending job has not started
 * @param gpus its indices on this node
 * @param cores how many it has on this node
 */
public record SlurmJob(
    long id,
    boolean pending,
    String waitsFor,
    String comment,
    Instant start,
    Set<Integer> gpus,
    int cores,
    boolean spansNodes) {}
