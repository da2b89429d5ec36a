package gpukeeper.enforce.brake;

import gpukeeper.enforce.brake.Fleet.Claim;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;

/**
 * What a node remembers of its claims, so that one without any need not ask the cluster. It is
 * written before the cluster hears of a claim, and erased after.
 */
interface OwnClaims {
  /** The scheduler shows a claim alike while it is asked for and once it is granted. */
  record Entry(boolean granted, Instant since) {
    public Entry {
      Objects.requireNonNull(since);
    }
  }

  Optional<Entry> get(Claim claim);

  /** On the disk when it returns, or else an {@link gpukeeper.enforce.EnforceException}. */
  void set(Claim claim, Optional<Entry> entry);
}
