package gpukeeper.campaign;

import gpukeeper.gpu.CallTally;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuSource;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;

/** The driver, which numbers the cards that it finds when it loads. */
final class Driver implements GpuSource, GpuSource.Session {
  private final Queue<XidReport> events = new ArrayDeque<>();
  private List<Board> listed = List.of();
  private boolean loaded;
  private boolean held;

  void load(List<Board> boards) {
    listed = boards.stream().filter(board -> board.state != Board.State.ABSENT).toList();
    listed.forEach(board -> board.joules = 0);
    loaded = true;
  }

  void unload() {
    listed = List.of();
    loaded = false;
  }

  boolean isLoaded() {
    return loaded;
  }

  boolean isHeld() {
    return held;
  }

  /** By index. */
  List<Board> listed() {
    return listed;
  }

  boolean hangs(int index) {
    return held && listed.get(index).state == Board.State.HUNG;
  }

  /** Only a listener gets an event. */
  void report(Board board, int xid) {
    if (held) {
      events.add(new XidReport(listed.indexOf(board), xid));
    }
  }

  @Override
  public String name() {
    return "simulator";
  }

  @Override
  public Session open() throws DriverException {
    if (!loaded) {
      throw new DriverException("The driver is not loaded");
    }
    held = true;
    return this;
  }

  @Override
  public List<CallTally> calls() {
    return List.of();
  }

  @Override
  public String driverVersion() {
    return "580.0";
  }

  @Override
  public List<Device> devices() {
    return List.copyOf(listed);
  }

  @Override
  public Optional<XidReport> awaitXid(Duration timeout) {
    return Optional.ofNullable(events.poll());
  }

  @Override
  public void close() {
    held = false;
    events.clear();
  }
}
