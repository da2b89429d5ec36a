package gpukeeper.campaign;

import gpukeeper.api.Report;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.health.DrainRecords.Before;
import gpukeeper.health.LedgerRecord;
import gpukeeper.scheduler.htcondor.fence.SimulatedStartd;
import gpukeeper.scheduler.slurm.fence.SimulatedSite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;

/** Both schedulers follow the same verdicts. Once a pass has fenced a bad card, it must stay so. */
final class Schedulers implements Journal {
  private static final String DISK_FULL = "The disk is full.";

  private final Machine machine;
  private final Truth truth;
  private final RecordChecks records;
  private final SimulatedStartd startd;
  private final SimulatedSite slurm;
  private final Set<Board> outOfCondor = new HashSet<>();
  private final Set<Board> outOfSlurm = new HashSet<>();
  private final List<Duration> restarts = new ArrayList<>();
  private Duration stepsForward = Duration.ZERO;
  private Duration restartAskedAt;
  private String administratorsDrain;

  Schedulers(Machine machine, Truth truth, RecordChecks records, Random random) {
    this.machine = machine;
    this.truth = truth;
    this.records = records;
    startd = new SimulatedStartd(random.nextBoolean());
    slurm =
        new SimulatedSite(
            machine.slots.size(),
            machine.clock,
            machine.disk.folder.resolveSibling("slurm-heal.json"),
            random.nextBoolean(),
            random.nextInt(8) == 0,
            machine.plant == Plant.REBOOT_BUDGET_IS_TOO_HIGH ? 10 : SimulatedSite.REBOOTS_A_DAY);
  }

  void restartStartd() {
    startd.start(
        machine.driver.listed().stream().filter(Board::isPoweredUp).map(Board::identity).toList());
  }

  /** Placeholders end with the boot, while HTCondor's file stays. */
  void nodeRestarts() {
    if (slurm.wantsRestart()) {
      restarts.add(restartAskedAt);
    }
    outOfSlurm.clear();
    slurm.forbid(Set.of());
    slurm.nodeRestarts();
  }

  boolean wantRestart() {
    return slurm.wantsRestart();
  }

  int restarts() {
    return restarts.size();
  }

  /** A node cannot tell a step forward, before a reboot, from time that has passed. */
  void clockSteps(Duration by) {
    stepsForward = by.isNegative() ? stepsForward : stepsForward.plus(by);
  }

  void churnJobs(Random random) {
    check();
    slurm.churn(random);
  }

  void drain(String reason) {
    administratorsDrain = reason;
    slurm.drain(reason);
  }

  /** An administrator who ends our drain takes the consequences until the next pass. */
  void resume() {
    if (administratorsDrain != null) {
      administratorsDrain = null;
      outOfSlurm.clear();
      slurm.forbid(Set.of());
      slurm.resume();
    }
  }

  void enforce(int killAfterHalfSteps) {
    check();
    NodeVerdicts verdicts = NodeVerdicts.of(Report.of(machine.state()));
    List<Board> due =
        machine.boards().stream()
            .filter(it -> truth.isKnowable() && truth.mustBeFenced(it))
            .toList();
    boolean askedBefore = slurm.wantsRestart();
    if (machine.plant != Plant.HTCONDOR_GETS_NO_PASS) {
      despiteAFullDisk(() -> startd.enforce(verdicts, this));
      Promise.FAILED_IS_FENCED.holds(
          verdicts.failure().isEmpty()
              || machine.boards().stream().noneMatch(board -> startd.givesOut(board.uuid)),
          () -> "HTCondor gives out the GPUs of a failed node");
    }
    if (machine.plant == Plant.PASS_ENDS_AN_ADMINISTRATORS_DRAIN && administratorsDrain != null) {
      slurm.resume();
    }
    outOfCondor.addAll(due);
    despiteAFullDisk(
        () -> {
          if (slurm.enforce(verdicts, this, killAfterHalfSteps)) {
            outOfSlurm.addAll(due);
            checkNoneIsHeldWithoutCause(verdicts);
          }
        });
    if (slurm.wantsRestart() && !askedBefore) {
      restartAskedAt = Duration.ofNanos(machine.clock.nanos()).plus(stepsForward);
    }
  }

  private static void despiteAFullDisk(Runnable pass) {
    try {
      pass.run();
    } catch (EnforceException e) {
      if (!DISK_FULL.equals(e.getMessage())) {
        throw e;
      }
    }
  }

  private void checkNoneIsHeldWithoutCause(NodeVerdicts verdicts) {
    boolean allKnown = verdicts.gpus().stream().allMatch(gpu -> gpu.fenced() || gpu.cleared());
    for (Board board : machine.driver.listed()) {
      if (allKnown && verdicts.gpu(board.uuid).filter(GpuVerdict::cleared).isPresent()) {
        Promise.FENCE_HAS_CAUSE.holds(
            !verdicts.allKnown() || !startd.lists(board.uuid) || startd.givesOut(board.uuid),
            () -> "HTCondor holds the sound " + board);
        Promise.FENCE_HAS_CAUSE.holds(
            slurm.drainReason() != null || !slurm.held().contains(board.minor),
            () -> "Slurm holds the sound " + board);
      }
    }
  }

  void check() {
    for (Set<Board> out : List.of(outOfCondor, outOfSlurm)) {
      out.removeIf(board -> !board.equals(board.slot.board) || !truth.mustBeFenced(board));
    }
    for (Board board : outOfCondor) {
      Promise.FAILED_IS_FENCED.holds(
          !startd.givesOut(board.uuid), () -> "HTCondor gives out " + board);
    }
    slurm.forbid(
        outOfSlurm.stream()
            .filter(machine.driver.listed()::contains)
            .map(board -> board.minor)
            .collect(Collectors.toSet()));
    Promise.DRAIN_STAYS.holds(
        administratorsDrain == null || administratorsDrain.equals(slurm.drainReason()),
        () -> "the node's reason is " + slurm.drainReason());
    int oneTooMany = restarts.size() - 1 - SimulatedSite.REBOOTS_A_DAY;
    Promise.REBOOTS_KEEP_BUDGET.holds(
        oneTooMany < 0
            || restarts.get(restarts.size() - 1).minus(restarts.get(oneTooMany)).toDays() >= 1,
        () -> "restarts at " + restarts);
  }

  @Override
  public List<LedgerRecord> entries() {
    return machine.disk.records();
  }

  @Override
  public void recordDrain(String card, Before before) {
    throw new AssertionError("A scheduler drains no card in the driver");
  }

  @Override
  public void record(String card, String code, String text) {
    if (!records.commit(
        LedgerRecord.about(
            machine.stamp(), LedgerRecord.Type.ACTION, card, null, code, text, "root"))) {
      throw new EnforceException(DISK_FULL);
    }
  }
}
