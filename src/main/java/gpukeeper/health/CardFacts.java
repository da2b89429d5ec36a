package gpukeeper.health;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Placement;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What is remembered about a card while it answers, because a lost card tells nothing.
 *
 * @param index the last index that it had
 * @param peers the ids of the GPUs at the far end of its NVLinks
 * @param switched whether its links end at NVSwitches
 * @param wear null if it was never read
 */
public record CardFacts(
    GpuIdentity identity,
    @Nullable Integer index,
    Placement placement,
    List<String> peers,
    boolean switched,
    @Nullable Wear wear) {
  static final Placement NOWHERE = new Placement(null, null, List.of(), null, null);

  public CardFacts {
    Objects.requireNonNull(identity);
    Objects.requireNonNull(placement.path());
    peers = List.copyOf(peers);
  }

  public static CardFacts of(GpuIdentity identity) {
    return new CardFacts(identity, null, NOWHERE, List.of(), false, null);
  }

  public CardFacts with(GpuIdentity identity, @Nullable Integer index) {
    return new CardFacts(identity, index, placement, peers, switched, wear);
  }

  public CardFacts with(Placement placement) {
    return new CardFacts(identity, index, placement, peers, switched, wear);
  }

  public CardFacts with(Wear wear) {
    return new CardFacts(identity, index, placement, peers, switched, wear);
  }

  public GpuRef ref(String id, @Nullable Integer index) {
    return new GpuRef(id, index, identity.address(), identity.minor(), List.of());
  }
}
