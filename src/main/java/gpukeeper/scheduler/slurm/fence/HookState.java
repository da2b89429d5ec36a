package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.Hooks;
import java.util.Set;

/**
 * What the prologs and epilogs mean for the fence at one look.
 *
 * @param guarded the jobs whose end the guard will see, also if it is a requeue
 * @param failedEpilogs the jobs that have ended, and for which one of the site's epilogs failed
 * @param tripped whether Slurm has drained the node since the site's prolog failed for a
 *     placeholder
 * @param scriptless whether placeholders must be bare allocations, for which Slurm runs no prolog
 */
public record HookState(
    Hooks programs,
    Set<Long> guarded,
    Set<Long> failedEpilogs,
    boolean tripped,
    boolean scriptless) {}
