package gpukeeper.usage;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/** Keeps the greatest few of a stream. */
final class Leaders<T> {
  private final int most;
  private final Comparator<T> order;
  private final PriorityQueue<T> kept;

  Leaders(int most, Comparator<T> order) {
    this.most = most;
    this.order = order;
    kept = new PriorityQueue<>(order);
  }

  void offer(T item) {
    kept.add(item);
    if (kept.size() > most) {
      kept.remove();
    }
  }

  List<T> greatestFirst() {
    return kept.stream().sorted(order.reversed()).toList();
  }
}
