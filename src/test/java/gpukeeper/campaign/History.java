package gpukeeper.campaign;

import gpukeeper.node.NodeState;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;

/** One node's random life, which its seed decides in full. */
final class History implements AutoCloseable {
  private static final int EVENTS = 40;

  private final Random random;
  private final Machine machine;
  private final Truth truth;
  private final VerdictChecks verdicts;
  private final EndChecks ends;
  private final TotalChecks totals;
  private final RecordChecks records;
  private final Schedulers schedulers;
  private final Events events;
  private final List<String> story = new ArrayList<>();
  private int ticks;

  History(Path folder, long seed, Plant plant) {
    // Neighbouring seeds would begin alike.
    random = new Random(new SplittableRandom(seed).nextLong());
    machine = new Machine(folder, 1 + random.nextInt(6), random.nextInt(4) > 0, plant);
    truth = new Truth(machine);
    verdicts = new VerdictChecks(machine, truth);
    ends = new EndChecks(machine, truth);
    totals = new TotalChecks(machine, truth);
    records = new RecordChecks(machine.disk);
    schedulers = new Schedulers(machine, truth, records, random);
    events = new Events(random, machine, truth, ends, totals, records, schedulers, story::add);
  }

  void play() {
    events.firstBoot();
    pass(random.nextInt(4) == 0 ? 0 : 8);
    for (int event = 0; event < EVENTS; event++) {
      truth.nextEvent();
      events.happen();
      boolean hangs = machine.boards().stream().anyMatch(it -> it.state == Board.State.HUNG);
      pass(hangs && random.nextInt(4) == 0 ? 32 : random.nextInt(5));
      if (machine.daemonRuns() && machine.state().ready() && random.nextInt(3) > 0) {
        int killAfter = random.nextInt(5) == 0 ? random.nextInt(12) : -1;
        story.add("enforce: killed after " + killAfter);
        schedulers.enforce(killAfter);
      }
      schedulers.churnJobs(random);
    }
  }

  private void pass(int count) {
    story.add("time passes: " + count + " ticks");
    for (int left = count; left > 0; left--) {
      machine.tick();
      ticks++;
      NodeState node = machine.daemonRuns() ? machine.state() : null;
      truth.tick(node);
      if (node != null) {
        verdicts.check(node);
        totals.check(node);
      }
      ends.check(node);
      records.check(node);
      schedulers.check();
    }
  }

  /** What happened, each as its kind, a colon and the particulars. */
  List<String> story() {
    return story;
  }

  int ticks() {
    return ticks;
  }

  /** For a failure's report. */
  String account() {
    return String.join("\n", story)
        + "\nThe ledger:\n"
        + machine.disk.records().stream()
            .map(
                it ->
                    "%s %s %s %s %s"
                        .formatted(it.time(), it.boot(), it.type(), it.card(), it.code()))
            .collect(Collectors.joining("\n"));
  }

  @Override
  public void close() {
    machine.close();
  }
}
