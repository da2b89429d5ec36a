package gpukeeper.campaign;

import gpukeeper.health.Health;
import gpukeeper.health.verdict.Fence;
import gpukeeper.health.verdict.Finding;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Holds the verdicts against the truth, both ways. */
record VerdictChecks(Machine machine, Truth truth) {
  private static final String WITH_PEER = "fenced-with-peer";
  private static final Set<String> FENCES = Set.of("quarantined", "repeat-offender", WITH_PEER);

  void check(NodeState node) {
    for (Board board : machine.boards()) {
      Optional<GpuState> gpu = find(node, board);
      if (truth.isKnowable() && truth.mustBeFenced(board)) {
        // One that is forgotten is out of reach, and no longer listed.
        boolean kept =
            gpu.map(it -> isKeptFromWork(board, it)).orElse(board.state == Board.State.ABSENT);
        Promise.FAILED_IS_FENCED.holds(kept, () -> board + " has " + gpu.map(GpuState::verdict));
      }
      gpu.filter(it -> it.verdict().fenced() && it.card().id().equals(board.uuid))
          .ifPresent(it -> checkCauses(node, board, it));
    }
  }

  /** A missing card that is mistaken for a hung one is at first only unknown. */
  private boolean isKeptFromWork(Board board, GpuState gpu) {
    return gpu.verdict().fenced()
        || (truth.isMistakable(board) && gpu.verdict().health() == Health.UNKNOWN);
  }

  private void checkCauses(NodeState node, Board board, GpuState gpu) {
    List<String> causes = causes(gpu);
    Promise.FENCE_HAS_CAUSE.holds(!causes.isEmpty(), () -> board + " is fenced without a word");
    for (String code : causes) {
      boolean happened =
          code.equals(WITH_PEER)
              ? peerHasCause(node, board) || mayPassForLost(board)
              : truth.bearsOut(board, code);
      Promise.FENCE_HAS_CAUSE.holds(
          happened || truth.isMistakable(board), () -> board + " is wrongly fenced for " + code);
    }
  }

  /** The card that was last seen across the bridge counts until it is forgotten. */
  private static boolean peerHasCause(NodeState node, Board board) {
    Slot across = board.slot.bridgedTo;
    return across != null
        && node.gpus().stream()
            .filter(gpu -> across.address.equals(gpu.card().address()))
            .flatMap(gpu -> causes(gpu).stream())
            .anyMatch(code -> !code.equals(WITH_PEER));
  }

  /** A daemon that has just started cannot know whether the indices have shifted. */
  private boolean mayPassForLost(Board board) {
    return board.state == Board.State.HUNG
        && machine.boards().stream()
            .map(other -> other.state)
            .toList()
            .containsAll(List.of(Board.State.LOST, Board.State.ABSENT));
  }

  private static List<String> causes(GpuState gpu) {
    return Stream.concat(
            gpu.verdict().findings().stream()
                .filter(finding -> finding.health() == Health.FAILED)
                .map(Finding::code),
            gpu.verdict().fences().stream().map(Fence::code).filter(FENCES::contains))
        .toList();
  }

  /** By index where there is one, since a card may never have told its UUID. */
  private Optional<GpuState> find(NodeState node, Board board) {
    int index = machine.driver.listed().indexOf(board);
    return node.gpus().stream()
        .filter(gpu -> Objects.equals(gpu.card().index(), index))
        .findFirst()
        .or(() -> node.gpus().stream().filter(it -> it.card().id().equals(board.uuid)).findFirst());
  }
}
