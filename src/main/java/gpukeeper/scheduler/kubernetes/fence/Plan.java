package gpukeeper.scheduler.kubernetes.fence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What follows from one look. The marks come first, so that no step finds the node open.
 *
 * @param gap why no pod may come to the node; null if the fence is narrow, or there is none
 * @param waiting whether another look in a moment should find more to do
 */
record Plan(NodeMarks marks, List<Step> steps, @Nullable String gap, boolean waiting) {}
