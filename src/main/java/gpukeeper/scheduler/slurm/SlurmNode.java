package gpukeeper.scheduler.slurm;

import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * A node as the controller sees it.
 *
 * @param state the base state and its flags, such as {@code IDLE} and {@code DRAIN}
 * @param downAfterReboot whether whoever asked for a reboot wants it to stay down
 * @param port that of its slurmd
 * @param used the GPUs that jobs have whole
 * @param sharded of how many GPUs jobs have shards
 */
public record SlurmNode(
    String name,
    Set<String> state,
    String reason,
    Instant reasonTime,
    boolean downAfterReboot,
    int port,
    String comment,
    List<String> partitions,
    List<GpuType> types,
    Set<Integer> used,
    int sharded,
    boolean mps,
    int freeCores,
    long freeMegabytes) {

  /** Starts the reason of every drain of ours, and our comment on a node. */
  public static final String TAG = "gpukeeper: ";

  /** The node's GPUs of one type, whose name may be empty. */
  public record GpuType(String name, int count, int free) {}

  public int gpus() {
    return types.stream().mapToInt(GpuType::count).sum();
  }

  /** Takes no jobs until someone resumes it. */
  public boolean outOfService() {
    return isAny("DRAIN", "DOWN", "FAIL");
  }

  /** Whoever drains or downs the node after us must give a reason, which replaces ours. */
  public boolean drainedByUs() {
    return isAny("DRAIN") && reason.startsWith(TAG);
  }

  public boolean rebooting() {
    return isAny("REBOOT_REQUESTED", "REBOOT_ISSUED");
  }

  public boolean rebootIssued() {
    return isAny("REBOOT_ISSUED");
  }

  /** Whether slurmd reported less than the node should have. */
  public boolean refused() {
    return isAny("INVALID_REG");
  }

  /** Whether the controller is in touch with a slurmd that can start jobs. */
  public boolean registered() {
    return !isAny(
        "NOT_RESPONDING",
        "UNKNOWN",
        "FUTURE",
        "INVALID_REG",
        "POWERING_UP",
        "POWERING_DOWN",
        "POWERED_DOWN");
  }

  /** Whether a reservation of it has begun. */
  public boolean reserved() {
    return isAny("RESERVED", "MAINTENANCE");
  }

  public boolean completing() {
    return isAny("COMPLETING");
  }

  public int freeGpus() {
    return Math.max(0, gpus() - used.size() - sharded);
  }

  private boolean isAny(String... names) {
    return !Collections.disjoint(state, List.of(names));
  }
}
