package gpukeeper.scheduler.slurm;

import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * A node as the controller sees it.
 *
 * @param state the base state and its flags, such as {@code IDLE} and {@code DRAIN}
 * @param used the GPUs that jobs have whole
 * @param sharded the GPUs of which jobs have shards
 */
public record SlurmNode(
    String name,
    Set<String> state,
    String reason,
    List<String> partitions,
    int gpus,
    Set<Integer> used,
    Set<Integer> sharded,
    boolean mps,
    int freeCores,
    long freeMegabytes) {

  /** Starts the reason of every drain of ours. */
  public static final String TAG = "gpukeeper: ";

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

  public boolean completing() {
    return isAny("COMPLETING");
  }

  public int freeGpus() {
    return gpus - used.size() - (int) sharded.stream().filter(gpu -> !used.contains(gpu)).count();
  }

  private boolean isAny(String... names) {
    return !Collections.disjoint(state, List.of(names));
  }
}
