package gpukeeper.health.detect;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a site can decide about verdicts and fences.
 *
 * @param unknownAfter the silence after which a GPU is unknown
 * @param failedAfter the silence after which it has failed
 * @param slowdownAfter how long a slowdown must last to be a fault
 * @param degradedFor how long an event that only degrades stays open after it last occurred
 * @param lossLimit so many losses within {@code lossWindow} fence a card until it is released
 * @param gate whether a card that has failed must pass a test
 */
public record Policy(
    Rules rules,
    Duration unknownAfter,
    Duration failedAfter,
    Duration slowdownAfter,
    Duration degradedFor,
    int lossLimit,
    Duration lossWindow,
    FenceScope fenceScope,
    boolean gate,
    Expected expected) {

  /**
   * What the node must have.
   *
   * @param gpus 0 if the site does not say, as for the ports
   * @param bmcInterval null if the BMC is not to be asked
   * @param checks the names of the site's own
   */
  public record Expected(
      int gpus, int infinibandPorts, @Nullable Duration bmcInterval, List<String> checks) {}

  /** Which other GPUs a fenced one takes with it. */
  public enum FenceScope {
    NONE,
    /** Any whose only NVLink peer it is. */
    PAIR,
    /** All that it reaches over NVLink, directly or through switches. */
    LINKED,
    NODE
  }
}
