package gpukeeper.campaign;

import gpukeeper.gpu.Reading;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** No total falls while it lasts, and none counts what did not happen. */
final class TotalChecks {
  /** What ends a total. */
  enum Span {
    DAEMON,
    BOOT,
    LEDGER
  }

  private static final double UNBOUNDED = Double.POSITIVE_INFINITY;

  private record Total(String card, String name, Span span) {}

  private final Map<Total, Double> highest = new HashMap<>();
  private final Machine machine;
  private final Truth truth;

  TotalChecks(Machine machine, Truth truth) {
    this.machine = machine;
    this.truth = truth;
  }

  /** Ends the totals of this span and of the shorter ones. */
  void end(Span span) {
    highest.keySet().removeIf(total -> total.span().compareTo(span) <= 0);
  }

  void forget(String card) {
    highest.keySet().removeIf(total -> total.card().equals(card));
  }

  void check(NodeState node) {
    for (GpuState gpu : node.gpus()) {
      machine.boards().stream()
          .filter(board -> board.uuid.equals(gpu.card().id()))
          .forEach(board -> check(board, gpu));
    }
  }

  private void check(Board board, GpuState gpu) {
    double watts = gpu.readings().get(Reading.POWER);
    Promise.NO_TOTAL_FALLS.holds(
        Double.isNaN(watts) || watts == board.watts, () -> board + " has another's readings");
    for (Reading reading : List.of(Reading.ENERGY, Reading.BUSY_SECONDS)) {
      if (gpu.readings().has(reading)) {
        note(
            new Total(board.uuid, reading.name(), Span.DAEMON),
            gpu.readings().get(reading),
            UNBOUNDED);
      }
    }
    double slack = truth.isMistakable(board) ? UNBOUNDED : 0;
    note(new Total(board.uuid, "losses", Span.LEDGER), gpu.losses(), truth.losses(board) + slack);
    for (String xid : truth.xidsOf(board)) {
      long count = gpu.xids().getOrDefault(xid, 0L);
      note(
          new Total(board.uuid, "Xid " + xid, Span.BOOT),
          (double) count,
          truth.xids(board, xid) + slack);
    }
    Promise.NO_TOTAL_FALLS.holds(
        truth.isMistakable(board) || truth.xidsOf(board).containsAll(gpu.xids().keySet()),
        () -> board + " has another's Xids");
  }

  private void note(Total total, double value, double most) {
    Double before = highest.put(total, value);
    Promise.NO_TOTAL_FALLS.holds(
        before == null || value >= before, () -> total + " fell from " + before + " to " + value);
    Promise.NO_TOTAL_FALLS.holds(
        value <= most, () -> total + " is " + value + ", of " + most + " that happened");
  }
}
