package gpukeeper.scheduler.slurm.fence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What to do next.
 *
 * @param waiting whether Slurm is about to move by itself, so that another look is worth it
 * @param ifItStays why the node must be drained if that wait is in vain
 * @param notes how things stand, for the operator
 */
public record Plan(
    List<Step> steps, boolean waiting, @Nullable String ifItStays, List<String> notes) {}
