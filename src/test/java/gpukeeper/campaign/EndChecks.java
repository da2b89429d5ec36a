package gpukeeper.campaign;

import gpukeeper.health.Health;
import gpukeeper.health.verdict.Verdict;
import gpukeeper.node.NodeState;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * A fault that was shown and saved may go only if it is truly over, or an operator has ended it.
 */
final class EndChecks {
  /** For the slow readings to come round, and for a sign to stay away. */
  private static final int LAG = 12;

  /** The node's own faults have no board. */
  private record Fault(Board board, String code) {}

  private static final class Shown {
    String boot;
    int at;
    int overAt = Integer.MIN_VALUE;
  }

  private final Machine machine;
  private final Truth truth;
  private final Map<Fault, Shown> shown = new HashMap<>();
  private final Map<Fault, Long> lastXids = new HashMap<>();

  private int tick;

  EndChecks(Machine machine, Truth truth) {
    this.machine = machine;
    this.truth = truth;
  }

  void xid(Board board, int xid) {
    lastXids.put(new Fault(board, "xid-" + xid), machine.clock.nanos());
  }

  void endedByOperator(Board board) {
    shown.keySet().removeIf(fault -> fault.board() == board);
  }

  /** {@code node} is null while no daemon runs. */
  void check(NodeState node) {
    tick++;
    shown
        .keySet()
        .removeIf(
            it ->
                it.board() != null
                    && (it.board() != it.board().slot.board || truth.isMistakable(it.board())));
    shown.forEach((fault, when) -> when.overAt = isOver(fault, when) ? tick : when.overAt);
    if (node == null) {
      return;
    }
    Set<Fault> open = open(node);
    shown.forEach(
        (fault, when) ->
            Promise.ENDS_ON_EVIDENCE.holds(
                open.contains(fault) || when.overAt >= when.at - LAG,
                () -> fault + " has gone, and is not over"));
    shown.keySet().retainAll(open);
    for (Fault fault : RecordChecks.admitsDiskTrouble(node) ? Set.<Fault>of() : open) {
      Shown when = shown.computeIfAbsent(fault, unused -> new Shown());
      when.at = tick;
      when.boot = machine.stamp().boot();
    }
  }

  private Set<Fault> open(NodeState node) {
    Set<Fault> open = new HashSet<>();
    add(open, null, node.verdict());
    for (Board board : machine.boards()) {
      node.gpus().stream()
          .filter(gpu -> gpu.card().id().equals(board.uuid))
          .forEach(gpu -> add(open, board, gpu.verdict()));
    }
    return open;
  }

  private static void add(Set<Fault> open, Board board, Verdict verdict) {
    verdict.findings().stream()
        .filter(finding -> finding.health() == Health.FAILED || finding.health() == Health.DEGRADED)
        .forEach(finding -> open.add(new Fault(board, finding.code())));
  }

  private boolean isOver(Fault fault, Shown when) {
    Board board = fault.board();
    Chassis chassis = machine.chassis;
    boolean rebooted = !machine.stamp().boot().equals(when.boot);
    return switch (fault.code()) {
      case "remap-failed", "xid-" + Truth.LASTING_XID -> false;
      case "nvlink-down" -> linksAreBack(board);
      case "power-or-cooling" -> chassis.supply == Chassis.Part.WORKS && chassis.bmcAnswers;
      case "source-gone" -> chassis.bmcAnswers;
      case "infiniband-down" -> chassis.port() == Chassis.Part.WORKS;
      case "infiniband-flapping" -> chassis.port() != Chassis.Part.GONE;
      case "silent" -> rebooted || board.state == Board.State.SOUND;
      case "missing" -> rebooted || board.state != Board.State.ABSENT;
      case "no-driver" -> machine.driver.isLoaded();
      case "driver-silent" ->
          rebooted || machine.boards().stream().anyMatch(it -> it.state == Board.State.SOUND);
      // It passes to the node once another card asks too.
      case "reboot-required" -> rebooted || machine.boards().size() > 1;
      case "xid-63", "xid-94" ->
          rebooted
              || machine.clock.nanos() - lastXids.get(fault)
                  > Machine.POLICY.degradedFor().toNanos();
      default -> rebooted;
    };
  }

  /** A peer that is out of the node has taken them with it. */
  private static boolean linksAreBack(Board board) {
    return (!board.slot.bridgeIsCut && !board.secretive)
        || Truth.peerOf(board).state == Board.State.ABSENT;
  }
}
