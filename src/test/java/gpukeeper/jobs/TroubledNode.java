package gpukeeper.jobs;

import gpukeeper.gpu.GpuProcess;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;

/** Random jobs and random trouble on a simulated node, with each job's true energy. */
final class TroubledNode {
  private static final double IDLE_WATTS = 50;
  private static final double BUSY_WATTS = 650;

  /** One job on one card. */
  static final class Run {
    String id;
    Card card;
    double endsAt;
    double load;
    boolean restless;
    double joules;

    /**
     * The energy of which no counter tells whose it was: that of a gap which it had in common with
     * another job or with its card's loss, and a second of each change in a sharer's load.
     */
    double leeway;
  }

  /** A card's jobs and its own trouble. */
  static final class Card {
    String uuid;
    double joules;
    private final List<Run> running = new ArrayList<>();
    private final Deque<Moment> recent = new ArrayDeque<>();
    private boolean inGap;
    private double seenFor;
    private double stalledUntil;
    boolean lost;
    private boolean lossIsKnown;
  }

  private record Moment(double time, double joules, List<Run> runs) {}

  final List<Run> runs = new ArrayList<>();
  final List<Card> cards = List.of(new Card(), new Card());

  private final SimulatedNode node;
  private final Random random;
  private final Set<String> listed = new HashSet<>();
  private double now;
  private double downUntil;
  private double fullUntil;
  private boolean down;
  private boolean killed;

  TroubledNode(SimulatedNode node, long seed) {
    this.node = node;
    this.random = new Random(seed);
    cards.get(0).uuid = "A";
    cards.get(1).uuid = "B";
    cards.forEach(card -> node.gpu(card.uuid).counterLags = true);
    node.listsEveryJob = true;
    node.pass(8);
  }

  /** Plays trouble for this long, and then lets every job end in peace. */
  void play(double seconds) {
    while (now < seconds + 200) {
      double step = (1 + random.nextInt(50)) / 100.0;
      if (now < seconds) {
        makeTrouble(step);
      }
      endTrouble();
      cards.forEach(card -> schedule(card, step, now < seconds));
      node.pass(step);
      now += step;
      cards.forEach(card -> keepTruth(card, step));
    }
  }

  private boolean happens(double everySeconds, double step) {
    return random.nextDouble() < step / everySeconds;
  }

  private void makeTrouble(double step) {
    for (Card card : cards) {
      if (now > card.stalledUntil + 5 && happens(150, step)) {
        card.stalledUntil = now + random.nextDouble(20);
      }
    }
    if (cards.stream().allMatch(card -> now > card.stalledUntil + 5) && happens(300, step)) {
      double detachedUntil = now + random.nextDouble(25);
      cards.forEach(card -> card.stalledUntil = detachedUntil);
    }
    if (!down && happens(120, step)) {
      node.killDaemon();
      down = true;
      killed = random.nextBoolean();
      downUntil = now + random.nextDouble(killed ? 40 : 15);
    }
    if (happens(100, step)) {
      node.stepClock(Duration.ofSeconds(random.nextInt(-7200, 7200)));
    }
    if (now > fullUntil && happens(200, step)) {
      fullUntil = now + random.nextDouble(60);
    }
    cards.get(1).lost |= happens(900, step);
  }

  private void endTrouble() {
    node.fillDisk(now < fullUntil);
    if (down && now >= downUntil) {
      down = false;
      if (killed) {
        node.startDaemon();
      }
      node.wakeDaemon();
    }
    for (Card card : cards) {
      node.gpu(card.uuid).silent = card.lost || now < card.stalledUntil;
      if (card.lost && !card.lossIsKnown && !down) {
        card.lossIsKnown = true;
        node.fails(card.uuid);
      }
    }
  }

  /** Like Slurm's hooks, it lists a job with its end until the daemon has answered. */
  private void schedule(Card card, double step, boolean open) {
    for (Run run : List.copyOf(card.running)) {
      if (now >= run.endsAt) {
        node.end(run.id);
        card.running.remove(run);
      } else if (run.restless && happens(8, step)) {
        double before = run.load;
        run.load = random.nextDouble(0.1, 0.5);
        double unread = card.running.size() > 1 ? Math.abs(run.load - before) * BUSY_WATTS : 0;
        card.running.forEach(sharer -> sharer.leeway += unread);
      }
    }
    if (open && card.running.size() < 2 && happens(card.running.isEmpty() ? 5 : 150, step)) {
      Run run = new Run();
      run.id = "job" + runs.size();
      run.card = card;
      run.endsAt = now + random.nextDouble(10, 90);
      run.load = random.nextDouble(0.1, 0.5);
      run.restless = random.nextBoolean();
      node.owners.put((long) runs.size(), run.id);
      node.start(run.id, card.uuid);
      runs.add(run);
      listed.add(run.id);
      card.running.add(run);
    }
    for (String id : List.copyOf(listed)) {
      if (!down && node.isAnswered(id)) {
        node.vanish(id);
        listed.remove(id);
      }
    }
    double load = card.running.stream().mapToDouble(run -> run.load).sum();
    SimulatedNode.Gpu gpu = node.gpu(card.uuid);
    gpu.draws(card.lost ? 0 : IDLE_WATTS + BUSY_WATTS * load, load, 100);
    gpu.processes =
        card.running.stream().map(run -> new GpuProcess(runs.indexOf(run), 1, run.load)).toList();
  }

  private void keepTruth(Card card, double step) {
    SimulatedNode.Gpu gpu = node.gpu(card.uuid);
    card.joules += gpu.watts * step;
    card.running.forEach(run -> run.joules += gpu.watts * step * run.load / gpu.load);
    card.seenFor = down || gpu.silent ? 0 : card.seenFor + step;
    card.recent.addLast(new Moment(now, gpu.watts * step, List.copyOf(card.running)));
    if (card.seenFor == 0 && !card.inGap) {
      card.inGap = true;
      // A kill takes the time since the last save along, and a loss that since the last sample.
      card.recent.removeIf(moment -> moment.time < now - (down && killed ? 4 : 1));
    }
    // The gap is over once the counter has been read again, and that has been saved.
    if (card.inGap && (card.seenFor > 3 || card.lost)) {
      List<Run> inGap = card.recent.stream().flatMap(it -> it.runs.stream()).distinct().toList();
      for (Run run : inGap.size() > 1 || card.lost ? inGap : List.<Run>of()) {
        run.leeway += card.recent.stream().mapToDouble(Moment::joules).sum();
      }
      card.inGap = card.lost;
      card.recent.clear();
    }
  }
}
