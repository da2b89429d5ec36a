package gpukeeper.gpu;

/** An answer that speaks against the card at an index, and the call that gave it. */
public record DriverError(int index, Answer answer, String call) {}
