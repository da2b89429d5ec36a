package gpukeeper.enforce;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The node as its scheduler has it, as far as a test, a reset or a reboot must know.
 *
 * @param busy the ids of the cards that a job holds, or may hold
 * @param outOfReach the ids of those that the site's own configuration keeps from jobs
 * @param empty whether our drain stands and no job is left, so that the node may go down now
 * @param rebooting whether a reboot has been asked for, and may still come
 * @param theirs why someone else has taken the node out of service; it is then not healed
 * @param noReboot why the node cannot be rebooted
 */
public record Standing(
    Set<String> busy,
    Set<String> outOfReach,
    boolean empty,
    boolean rebooting,
    @Nullable String theirs,
    @Nullable String noReboot) {
  public static final Standing FREE = new Standing(Set.of(), Set.of(), false, false, null, null);
}
