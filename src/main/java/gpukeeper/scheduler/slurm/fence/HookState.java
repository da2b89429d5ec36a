package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.Hooks;
import java.util.Set;

/**
 * What the prologs and epilogs mean for the fence at one look.
 *
 * @param guarded the jobs whose end the guard will see, also if it is a requeue
 * @param failedEpilogs the jobs that have ended, and for which one of the site's epilogs failed
 * @param turningBack whether a job that the guard turns back is still on the node
 * @param stranded the jobs that it turned back with no controller, and that have left
 * @param adopted whether Slurm has drained the node for a prolog of ours or of a placeholder
 * @param tripped whether Slurm has drained the node since the site's prolog failed for a
 *     placeholder
 * @param scriptless whether placeholders must be bare allocations, for which Slurm runs no prolog
 */
public record HookState(
    Hooks programs,
    Set<Long> guarded,
    Set<Long> failedEpilogs,
    boolean turningBack,
    Set<Long> stranded,
    boolean adopted,
    boolean tripped,
    boolean scriptless) {}
