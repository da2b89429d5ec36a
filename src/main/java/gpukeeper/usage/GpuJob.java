package gpukeeper.usage;

import java.util.List;

/** A job, with its GPUs on each node in each attempt, oldest first. */
public record GpuJob(String id, String owner, List<Allocation> allocations) {}
