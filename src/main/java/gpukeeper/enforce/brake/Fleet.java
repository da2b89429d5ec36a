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
  record View(int gpuNodes, Map<Claim, Set<String>> claims, @Nullable String pause) {
    public Set<String> nodesWith(Claim claim) {
      return claims.getOrDefault(claim, Set.of());
    }

    /** How many nodes may have it: a tenth and at least one, or as many as first make half. */
    public int limit(Claim claim) {
      return Math.max(1, claim == Claim.TURN ? gpuNodes / 10 : (gpuNodes + 1) / 2);
    }
  }

  /** This node's name in a view. */
  String node();

  View look();

  /** A look that may spare the scheduler by giving an older number of GPU nodes. */
  default View glance() {
    return look();
  }

  /**
   * Makes or renews it, for about a day. Once this node's look shows it, so does every later look
   * of any node.
   */
  void claim(Claim claim);

  /** Also one that does not stand. */
  void withdraw(Claim claim);

  /** This and the next also work where no node's daemon runs, as on a login node. */
  void pause(String reason);

  void resume();
}
