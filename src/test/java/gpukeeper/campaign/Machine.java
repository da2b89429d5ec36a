package gpukeeper.campaign;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.api.DetachRequest;
import gpukeeper.api.RunFolder;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.detect.Policy;
import gpukeeper.health.detect.Rules;
import gpukeeper.host.KernelMessages;
import gpukeeper.host.SystemFiles;
import gpukeeper.node.HostSources;
import gpukeeper.node.NodeSetup;
import gpukeeper.node.NodeState;
import gpukeeper.node.SteppedNode;
import gpukeeper.testing.FakeHost;
import gpukeeper.testing.SimulatedClock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A node with its cards, kernel log, disk and clock, and the daemon that may run on it. */
final class Machine implements AutoCloseable {
  /** A little over the second after which a call counts as stuck. */
  static final Duration TICK = Duration.ofMillis(1100);

  static final Policy POLICY = policy(Plant.NONE);

  final SimulatedClock clock = new SimulatedClock();
  final List<Slot> slots = new ArrayList<>();
  final Driver driver = new Driver();
  final Plant plant;
  final Disk disk;
  final Chassis chassis;
  private final FakeHost host;
  private final RunFolder runFolder;
  private final List<KernelEvent> kernelLog = new ArrayList<>();
  private int serials;
  private int boots;
  private SteppedNode daemon;

  Machine(Path folder, int gpus, boolean bridged, Plant plant) {
    this.plant = plant;
    disk = new Disk(folder.resolve("state"), folder.resolve("run"));
    host = new FakeHost(folder);
    // With nothing to know the host by, a swap of every card looks like a cloned disk.
    host.write("sys/class/dmi/id/product_uuid", "campaign\n");
    chassis = new Chassis(host, plant);
    runFolder = new RunFolder(folder.resolve("run"));
    for (int place = 0; place < gpus; place++) {
      Slot slot = new Slot(place);
      slots.add(slot);
      insertNewBoard(slot);
      host.addGpu(slot.address);
      if (bridged && place % 2 == 1) {
        slot.bridgedTo = slots.get(place - 1);
        slot.bridgedTo.bridgedTo = slot;
      }
    }
  }

  private static Policy policy(Plant plant) {
    return new Policy(
        Rules.DEFAULTS,
        Duration.ofSeconds(5),
        plant == Plant.SILENT_CARD_NEVER_FAILS ? Duration.ofDays(365) : Duration.ofSeconds(30),
        Duration.ofSeconds(20),
        Duration.ofDays(1),
        3,
        Duration.ofDays(30),
        switch (plant) {
          case PEER_IS_NOT_FENCED -> Policy.FenceScope.NONE;
          case BAD_CARD_FENCES_EVERY_OTHER -> Policy.FenceScope.NODE;
          default -> Policy.FenceScope.PAIR;
        },
        false,
        new Policy.Expected(0, 0, TICK, List.of()));
  }

  void insertNewBoard(Slot slot) {
    slot.board = new Board(serials++, slot, plant);
  }

  List<Board> boards() {
    return slots.stream().map(slot -> slot.board).toList();
  }

  void powerOff() {
    killDaemon();
    disk.losePower();
    driver.unload();
    kernelLog.clear();
    boots++;
  }

  LedgerRecord.Stamp stamp() {
    return new LedgerRecord.Stamp(clock.now(), "boot-" + boots);
  }

  /** The driver names a card before its first Xid. */
  void logXid(Board board, int xid, String text) {
    String place = "PCI:" + board.slot.address.toString().substring(0, 10);
    if (kernelLog.stream().noneMatch(event -> event.detail().equals(board.uuid))) {
      log("NVRM: GPU at " + place + ": " + board.uuid);
    }
    log("NVRM: Xid (%s): %d, pid=%d, name=job, %s".formatted(place, xid, kernelLog.size(), text));
    driver.report(board, xid);
  }

  private void log(String line) {
    kernelLog.add(KernelMessages.parse(kernelLog.size(), clock.nanos() / 1000, line).orElseThrow());
  }

  void setDetached(boolean detached) {
    io(
        () -> {
          if (detached) {
            detach().make();
          } else {
            detach().withdraw();
          }
          return detached;
        });
  }

  boolean isDetached() {
    return detach().stands();
  }

  private DetachRequest detach() {
    return runFolder.detachIn(stamp().boot());
  }

  void startDaemon() {
    NodeSetup setup =
        new NodeSetup(
            driver,
            TICK,
            policy(plant),
            new SystemFiles(host.root()),
            stamp().boot(),
            new HostSources(host.kernelLog(), null, chassis::askBmc, List.of()),
            Map.of(),
            disk.folder,
            runFolder.path(),
            this::isDetached);
    daemon = new SteppedNode(setup, clock, driver::hangs);
  }

  void killDaemon() {
    if (daemon != null) {
      daemon.close();
      driver.close();
      daemon = null;
      if (plant == Plant.RESTART_FORGETS_XID_COUNTS && !disk.isFull()) {
        disk.dropXidCounts(stamp().boot());
      } else if (plant == Plant.DEATH_CLIPS_A_RECORD) {
        disk.clipLedger();
      }
    }
  }

  boolean daemonRuns() {
    return daemon != null;
  }

  NodeState state() {
    return daemon.state();
  }

  void tick() {
    clock.advance(TICK);
    driver.listed().forEach(board -> board.joules += board.watts * TICK.toMillis() / 1e3);
    if (daemon != null) {
      daemon.step(kernelLog);
    }
  }

  @Override
  public void close() {
    killDaemon();
  }
}
