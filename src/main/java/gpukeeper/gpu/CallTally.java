package gpukeeper.gpu;

import java.util.Map;

/** How often one driver function was called, how long that took, and its errors by name. */
public record CallTally(String call, long count, double seconds, Map<String, Long> errors) {}
