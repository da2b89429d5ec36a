package gpukeeper.campaign;

import gpukeeper.campaign.Board.State;
import gpukeeper.campaign.TotalChecks.Span;
import gpukeeper.health.CardFacts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;

/** All that can befall a node. Each changes the machine, and tells the checks what is now true. */
record Events(
    Random random,
    Machine machine,
    Truth truth,
    EndChecks ends,
    TotalChecks totals,
    RecordChecks records,
    Schedulers schedulers,
    Consumer<String> story) {
  private static final List<Integer> HARMLESS_XIDS = List.of(13, 31, 43, 63, 94);
  private static final List<Integer> FATAL_XIDS = List.of(48, 119, Truth.LASTING_XID);

  void firstBoot() {
    story.accept("first boot: " + machine.boards());
    powerOn(true);
  }

  void happen() {
    if (schedulers.wantRestart() && random.nextBoolean()) {
      reboot("healing reboot");
    } else if (!machine.driver.isLoaded() && random.nextBoolean()) {
      story.accept("driver loads:");
      loadDriver();
    } else if (!machine.daemonRuns() && random.nextBoolean()) {
      story.accept("daemon starts:");
      machine.startDaemon();
    } else if (machine.isDetached() && random.nextBoolean()) {
      resetAndAttach();
    } else if (machine.disk.isFull() && random.nextInt(4) == 0) {
      story.accept("disk is freed:");
      machine.disk.free();
    } else {
      atRandom(pick(machine.boards()));
    }
  }

  private void atRandom(Board board) {
    switch (random.nextInt(26)) {
      case 0, 1, 2 -> lose(board);
      case 3 -> hang(random.nextInt(4) == 0 ? machine.boards() : List.of(board));
      case 4 -> endHangs();
      case 5 -> xid(board, pick(FATAL_XIDS));
      case 6, 7 -> xid(board, pick(HARMLESS_XIDS));
      case 8, 9 -> killDaemon();
      case 10, 11 -> reboot("reboot");
      case 12 -> stepClock();
      case 13 -> {
        story.accept("hours pass:");
        machine.clock.advance(Duration.ofHours(1 + random.nextInt(20)));
      }
      case 14 -> {
        boolean ledgerToo = random.nextInt(4) > 0;
        story.accept("disk fills: " + (ledgerToo ? "wholly" : "but for the ledger"));
        machine.disk.fill(ledgerToo);
      }
      case 15 -> command(LedgerRecord.Type.QUARANTINE, board);
      case 16, 17 -> command(LedgerRecord.Type.RELEASE, board);
      case 18 -> forgetTheGone();
      case 19 -> {
        story.accept("detach:");
        machine.setDetached(true);
      }
      case 20 -> administer();
      case 21 -> damage(board);
      case 22 -> hideOrShow(board);
      case 23, 24 -> changeChassis();
      default -> {
        story.accept("startd restarts:");
        schedulers.restartStartd();
      }
    }
  }

  private void damage(Board board) {
    Slot slot = board.slot;
    if (slot.bridgedTo != null && random.nextInt(4) > 0) {
      slot.bridgeIsCut = !slot.bridgeIsCut;
      slot.bridgedTo.bridgeIsCut = slot.bridgeIsCut;
      truth.bridgeChanged(slot);
      story.accept((slot.bridgeIsCut ? "bridge is cut: " : "bridge is mended: ") + board);
    } else {
      board.worn = true;
      story.accept("remap fails: " + board);
    }
  }

  private void hideOrShow(Board board) {
    board.secretive = !board.secretive;
    truth.bridgeChanged(board.slot);
    story.accept((board.secretive ? "readings vanish: " : "readings return: ") + board);
  }

  private void changeChassis() {
    Chassis chassis = machine.chassis;
    Chassis.Part state = pick(List.of(Chassis.Part.values()));
    switch (random.nextInt(3)) {
      case 0 -> chassis.supply = state;
      case 1 -> chassis.setPort(state);
      default -> chassis.bmcAnswers = !chassis.bmcAnswers;
    }
    story.accept(
        "chassis changes: supply %s, port %s, BMC %s"
            .formatted(chassis.supply, chassis.port(), chassis.bmcAnswers));
  }

  private boolean isUp(Board board) {
    return machine.driver.isLoaded() && board.isPoweredUp();
  }

  /** The kernel may say nothing, or the driver may ask for a reboot through every other card. */
  private void lose(Board board) {
    if (!isUp(board)) {
      return;
    }
    int way = random.nextInt(3);
    story.accept("loss: " + board + ", way " + way);
    truth.becomes(board, State.LOST);
    if (way > 0) {
      log(board, 79, true, "GPU has fallen off the bus.");
    }
    if (way > 1) {
      for (Board other : machine.driver.listed()) {
        log(other, 154, false, "GPU recovery action changed from 0x0 (None) to 0x2 (Reboot)");
      }
    }
  }

  private void xid(Board board, int xid) {
    if (isUp(board)) {
      story.accept("Xid: " + xid + " on " + board);
      log(board, xid, FATAL_XIDS.contains(xid), "details");
    }
  }

  private void log(Board board, int xid, boolean fatal, String text) {
    truth.xid(board, xid, fatal);
    ends.xid(board, xid);
    machine.logXid(board, xid, text);
  }

  private void hang(List<Board> boards) {
    story.accept("hang: " + boards);
    boards.stream().filter(this::isUp).forEach(board -> truth.becomes(board, State.HUNG));
  }

  private void endHangs() {
    story.accept("hangs end:");
    machine.boards().stream()
        .filter(board -> board.state == State.HUNG)
        .forEach(board -> truth.becomes(board, State.SOUND));
  }

  private void killDaemon() {
    story.accept("daemon dies:");
    stopDaemon();
    if (random.nextBoolean()) {
      machine.disk.tearLedger();
    }
  }

  /** What a daemon said that it could not write dies with it. */
  private void stopDaemon() {
    if (machine.daemonRuns()) {
      boolean unsaved = machine.disk.isFull() || RecordChecks.admitsDiskTrouble(machine.state());
      totals.end(unsaved ? Span.LEDGER : Span.DAEMON);
      machine.killDaemon();
    }
  }

  private void reboot(String kind) {
    stopDaemon();
    machine.powerOff();
    totals.end(Span.BOOT);
    truth.boots();
    schedulers.nodeRestarts();
    for (Slot slot : machine.slots) {
      boolean staysAway = !slot.board.isPoweredUp() && random.nextInt(3) == 0;
      if (random.nextInt(40) == 0) {
        story.accept("card is swapped: " + slot.board);
        machine.insertNewBoard(slot);
        truth.bridgeChanged(slot);
      }
      truth.becomes(slot.board, staysAway ? State.ABSENT : State.SOUND);
    }
    story.accept(kind + ": " + machine.boards().stream().map(board -> board.state).toList());
    powerOn(random.nextInt(8) > 0);
  }

  private void powerOn(boolean driverLoads) {
    if (driverLoads) {
      loadDriver();
    } else {
      schedulers.restartStartd();
    }
    if (random.nextInt(4) > 0) {
      story.accept("daemon starts:");
      machine.startDaemon();
    }
  }

  /** Minors are dealt anew, and need not follow the indices. */
  private void loadDriver() {
    machine.driver.load(machine.boards());
    truth.driverLoads();
    List<Board> dealt = new ArrayList<>(machine.driver.listed());
    if (random.nextInt(3) == 0) {
      Collections.shuffle(dealt, random);
    }
    dealt.forEach(board -> board.minor = dealt.indexOf(board));
    story.accept("renumbering: " + dealt);
    schedulers.restartStartd();
  }

  /** A lost card comes back from a reset, or drops out of the list, so that the indices shift. */
  private void resetAndAttach() {
    if (machine.driver.isLoaded() && !machine.driver.isHeld()) {
      for (Board board : machine.driver.listed()) {
        boolean drops = board.state == State.LOST && random.nextBoolean();
        truth.becomes(board, drops ? State.ABSENT : State.SOUND);
      }
      machine.driver.load(machine.boards());
      truth.driverLoads();
      story.accept("reset: " + machine.driver.listed());
    }
    story.accept("attach:");
    machine.setDetached(false);
  }

  private void stepClock() {
    Duration by = Duration.ofMinutes(random.nextInt(6000) - 4000);
    story.accept("clock steps: " + by);
    machine.clock.step(by);
    schedulers.clockSteps(by);
  }

  private void administer() {
    boolean drains = random.nextInt(3) == 0;
    story.accept(drains ? "administrator drains:" : "administrator resumes:");
    if (drains) {
      schedulers.drain("new fans");
    } else {
      schedulers.resume();
    }
  }

  private void command(LedgerRecord.Type type, Board board) {
    if (command(type, board.uuid)) {
      if (type == LedgerRecord.Type.QUARANTINE) {
        truth.quarantined(board);
      } else {
        truth.released(board);
        ends.endedByOperator(board);
      }
    }
  }

  /** The command refuses a card that is taken for one which the driver lists. */
  private void forgetTheGone() {
    if (machine.boards().stream()
        .anyMatch(it -> truth.isMistakable(it) && it.state != State.SOUND)) {
      return;
    }
    for (String card : remembered().cards().keySet()) {
      Board board =
          machine.boards().stream().filter(it -> it.uuid.equals(card)).findAny().orElse(null);
      boolean gone = board == null ? card.startsWith("GPU-") : board.state == State.ABSENT;
      if (gone && command(LedgerRecord.Type.FORGET, card)) {
        totals.forget(card);
        if (board != null) {
          truth.forgotten(board);
          ends.endedByOperator(board);
        }
      }
    }
  }

  /** Returns whether it succeeded. A card that the ledger does not know cannot be named. */
  private boolean command(LedgerRecord.Type type, String card) {
    CardFacts facts = remembered().cards().get(card);
    // Only here can commands share an instant, and the ledger takes equal records for one.
    String reason = "ticket " + machine.disk.records().size();
    boolean done =
        facts != null
            && records.commit(
                LedgerRecord.about(machine.stamp(), type, card, facts, null, reason, "root"));
    story.accept((done ? "command: " : "refused command: ") + type + " " + card);
    return done;
  }

  private LedgerState remembered() {
    LedgerState memory = new LedgerState();
    machine.disk.records().forEach(memory::apply);
    return memory;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
