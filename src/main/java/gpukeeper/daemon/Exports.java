package gpukeeper.daemon;

import gpukeeper.export.Exporter;
import gpukeeper.node.NodeState;
import gpukeeper.util.Timetable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Hands the node's state to each exporter, in order unless one is slow. */
final class Exports {
  /** Exporters that are due on the same tick share one state. */
  private static final long FRESH = Duration.ofMillis(20).toNanos();

  private final Supervisor supervisor;
  private final Supplier<NodeState> node;
  private final Timetable.Lane lane = new Timetable.Lane(Duration.ofMillis(600));
  private final List<Timetable.Task> tasks = new ArrayList<>();
  private final Set<Exporter> triedWhenReady = ConcurrentHashMap.newKeySet();
  private @Nullable NodeState latest;
  private long latestAt;

  Exports(Supervisor supervisor, Supplier<NodeState> node) {
    this.supervisor = supervisor;
    this.node = node;
  }

  /** Comes before the first {@link #soon}. */
  void add(Exporter exporter) {
    tasks.add(supervisor.add(exporter.name(), lane, () -> export(exporter)));
  }

  void soon() {
    synchronized (this) {
      latest = null;
    }
    tasks.forEach(Timetable.Task::soon);
  }

  /** Whether it has had the first reading of the node, even if it could not deliver it. */
  boolean caughtUp(Exporter exporter) {
    return triedWhenReady.contains(exporter);
  }

  private Duration export(Exporter exporter) throws IOException {
    NodeState state = state();
    try {
      return exporter.export(state);
    } finally {
      if (state.ready()) {
        triedWhenReady.add(exporter);
      }
    }
  }

  private synchronized NodeState state() {
    if (latest == null || System.nanoTime() - latestAt > FRESH) {
      latest = node.get();
      latestAt = System.nanoTime();
    }
    return latest;
  }
}
