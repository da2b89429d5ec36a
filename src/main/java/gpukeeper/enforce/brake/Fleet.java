package gpukeeper.enforce.brake;

import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The cluster as its scheduler shows it to every node. A failure is an {@link
 * gpukeeper.enforce.EnforceException}.
 */
public interface Fleet {
  /** What a node tells the others. */
  enum Claim {
    /** It is being reset, rebooted or evicted. */
    TURN,
    /** A rule keeps work off cards that still answer. */
    RULE_FENCE
  }

  /**
   * One look, in a fixed number of queries.
   *
   * @param claims the names of the nodes that make each
   * @param pause why all turns are stopped
   */
  record View(int gpuNodes, Map<Claim, Set<String>> claims, @Nullable String pause) {}

  /** This node's name in a view. */
  String node();

  View look();

  /** Makes or renews it. Once this node's look shows it, so does every later look of any node. */
  void claim(Claim claim);

  void withdraw(Claim claim);

  /** This and the next also work where no node's daemon runs, as on a login node. */
  void pause(String reason);

  void resume();
}
