package gpukeeper.enforce.brake;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.DrainRecords;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Nodes with the real brake, whose scheduler and disks are in memory. */
public final class FakeCluster {
  static final String CARD = "GPU-1";

  final Map<Claim, Set<String>> claims =
      Map.of(Claim.TURN, new HashSet<>(), Claim.RULE_FENCE, new HashSet<>());
  final List<Node> nodes;
  Instant now = Instant.EPOCH;
  @Nullable String pause;

  /** All that a node does to the outside goes through this. */
  interface Outside {
    <T> T step(boolean ofScheduler, Supplier<T> effect);
  }

  FakeCluster(int size) {
    nodes = IntStream.range(0, size).mapToObj(Node::new).toList();
  }

  /** Of a node whose one card a rule has failed. */
  public static NodeVerdicts failedByRule() {
    Cause xid = new Cause("xid-119", Health.FAILED, Remedy.RESET, "Xid 119");
    List<GpuVerdict> gpus = withCard(Health.FAILED, true, xid).gpus();
    return new NodeVerdicts(
        "boot", List.of(), gpus, new NodeVerdicts.ByRule(List.of(), gpus, false));
  }

  static NodeVerdicts withCard(Health health, boolean fenced, Cause... causes) {
    GpuRef ref = new GpuRef(CARD, 0, null, null, List.of());
    return new NodeVerdicts(
        "boot", List.of(), List.of(new GpuVerdict(ref, health, fenced, false, List.of(causes))));
  }

  /** A ledger in memory. */
  public static class Ledger implements Journal {
    final List<LedgerRecord> entries = new ArrayList<>();

    @Override
    public List<LedgerRecord> entries() {
      return entries;
    }

    @Override
    public void record(String card, String code, String text) {
      LedgerRecord.Stamp stamp = new LedgerRecord.Stamp(Instant.EPOCH, "boot");
      entries.add(
          LedgerRecord.about(stamp, LedgerRecord.Type.ACTION, card, null, code, text, null));
    }

    @Override
    public void recordDrain(String card, DrainRecords.Before before) {
      throw new AssertionError("The brake drains nothing");
    }
  }

  final class Node implements Fleet, OwnClaims {
    final Map<Claim, Entry> disk = new EnumMap<>(Claim.class);
    final List<String> notes = new ArrayList<>();
    final Ledger ledger = new Ledger();
    int queries;
    Outside outside =
        new Outside() {
          @Override
          public <T> T step(boolean ofScheduler, Supplier<T> effect) {
            queries += ofScheduler ? 1 : 0;
            return effect.get();
          }
        };
    private final String name;

    Node(int number) {
      name = "node" + number;
    }

    /** Each pass has its own. */
    Brake brake() {
      Runnable rest = () -> IntStream.range(0, 3).forEach(i -> outside.step(false, () -> i));
      return new FleetBrake(
          new Admission(this, this, () -> now, rest, false),
          new Actions(false, step -> notes.add(step.text())),
          withheld -> {});
    }

    @Override
    public String node() {
      return name;
    }

    @Override
    public View look() {
      return outside.step(
          true,
          () ->
              new View(
                  nodes.size(),
                  Map.of(
                      Claim.TURN, Set.copyOf(claims.get(Claim.TURN)),
                      Claim.RULE_FENCE, Set.copyOf(claims.get(Claim.RULE_FENCE))),
                  pause));
    }

    @Override
    public void claim(Claim claim) {
      outside.step(true, () -> claims.get(claim).add(name));
    }

    @Override
    public void withdraw(Claim claim) {
      outside.step(true, () -> claims.get(claim).remove(name));
    }

    @Override
    public void pause(String reason) {
      pause = reason;
    }

    @Override
    public void resume() {
      pause = null;
    }

    @Override
    public Optional<Entry> get(Claim claim) {
      return outside.step(false, () -> Optional.ofNullable(disk.get(claim)));
    }

    @Override
    public void set(Claim claim, Optional<Entry> entry) {
      outside.step(false, () -> disk.compute(claim, (it, old) -> entry.orElse(null)));
    }
  }
}
