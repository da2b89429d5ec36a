package gpukeeper.enforce.brake;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.enforce.brake.Fleet.View;
import gpukeeper.enforce.brake.OwnClaims.Entry;
import java.time.InstantSource;
import java.util.Optional;
import java.util.Set;

/**
 * Keeps the granted claims within their limit, with no lock and no compare-and-set. A node claims,
 * then looks, and is granted only if all claims with its own are within the limit. Of any that are
 * granted at one time, the last to look has seen them all.
 *
 * <p>It may be killed at any point. What cannot be asked or written is an {@link EnforceException}.
 *
 * @param rest is the time that other nodes get to step back
 */
record Admission(Fleet fleet, OwnClaims own, InstantSource clock, Runnable rest, boolean dryRun) {
  private static final int MOST_LOOKS = 10;

  enum Answer {
    GRANTED,
    FULL,
    PAUSED
  }

  /** Also renews a granted claim, unless that has lapsed or an operator has freed it. */
  Answer ask(Claim claim) {
    View before = fleet.glance();
    if (isPaused(claim, before)) {
      return Answer.PAUSED;
    }
    String node = fleet.node();
    Set<String> earlier = before.nodesWith(claim);
    boolean shown = earlier.contains(node);
    if (shown && isGranted(claim)) {
      fleet.claim(claim);
      return Answer.GRANTED;
    }
    if (earlier.size() - (shown ? 1 : 0) >= before.limit(claim)) {
      if (shown || own.get(claim).isPresent()) {
        giveUp(claim);
      }
      return Answer.FULL;
    }
    note(claim, false);
    fleet.claim(claim);
    Answer answer = dryRun ? Answer.GRANTED : race(claim, node, earlier);
    if (answer == Answer.GRANTED) {
      note(claim, true);
    } else {
      giveUp(claim);
    }
    return answer;
  }

  /** Those who came later than the limit allows step back, and the others wait for that. */
  private Answer race(Claim claim, String node, Set<String> earlier) {
    for (int looks = 1; ; looks++) {
      View view = fleet.look();
      Set<String> all = view.nodesWith(claim);
      if (isPaused(claim, view)) {
        return Answer.PAUSED;
      }
      if (all.contains(node) && all.size() <= view.limit(claim)) {
        return Answer.GRANTED;
      }
      // Among claims of the same moment the name decides, on which all agree.
      long ahead =
          all.stream()
              .filter(other -> !other.equals(node))
              .filter(other -> earlier.contains(other) || other.compareTo(node) < 0)
              .count();
      if (ahead >= view.limit(claim) || (looks == MOST_LOOKS && all.contains(node))) {
        return Answer.FULL;
      }
      if (looks == MOST_LOOKS) {
        throw new EnforceException(
            "The scheduler took this node's claim, and does not show it.",
            "See `gpukeeper fleet`.");
      }
      rest.run();
    }
  }

  private static boolean isPaused(Claim claim, View view) {
    return claim == Claim.TURN && view.pause() != null;
  }

  boolean isGranted(Claim claim) {
    return own.get(claim).filter(Entry::granted).isPresent();
  }

  /** For what stands already, whatever the limit. */
  void keep(Claim claim) {
    if (!isGranted(claim)) {
      note(claim, true);
    }
    fleet.claim(claim);
  }

  void giveUp(Claim claim) {
    // A withdrawal that seems to fail may still arrive.
    if (isGranted(claim)) {
      note(claim, false);
    }
    fleet.withdraw(claim);
    own.set(claim, Optional.empty());
  }

  void note(Claim claim, boolean granted) {
    own.set(claim, Optional.of(new Entry(granted, clock.instant())));
  }
}
