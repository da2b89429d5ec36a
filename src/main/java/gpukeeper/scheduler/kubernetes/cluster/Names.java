package gpukeeper.scheduler.kubernetes.cluster;

/** What marks an object, or a part of a node, as gpukeeper's. The chart has the same names. */
public final class Names {
  public static final String PREFIX = "gpukeeper/";
  public static final String CONDITION = "GpuHealthy";
  public static final String TAINT = PREFIX + "gpu-fault";

  /** The label of every placeholder pod and DeviceTaintRule. Its value stands for the node. */
  public static final String FENCE_LABEL = PREFIX + "fence";

  private Names() {}
}
