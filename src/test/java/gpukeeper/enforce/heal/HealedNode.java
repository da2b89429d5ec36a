package gpukeeper.enforce.heal;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.brake.Brake;
import gpukeeper.health.Card;
import gpukeeper.health.DrainRecords;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult;
import gpukeeper.health.detect.Rules;
import gpukeeper.health.verdict.Verdict;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The real rules and the real healer, between a plain scheduler and cards that a test steers. */
final class HealedNode implements SchedulerFence, Care, Brake, Journal {
  final Scenario cards = new Scenario(4).link(0, 1).seconds(2);

  /** Every step that touched a card or the node, in order. */
  final List<String> done = new ArrayList<>();

  /** The cards that jobs hold. */
  final Set<String> busy = new HashSet<>();

  final HealFile file;
  HealPolicy policy = new HealPolicy(true, 3, List.of("true"), Rules.DEFAULTS);
  Orders orders = Orders.NONE;
  Set<String> fenced = Set.of();
  TestResult.Outcome outcome = TestResult.Outcome.PASSED;
  List<Integer> resetTogether = List.of();
  @Nullable String resetFails;
  @Nullable String theirs;
  @Nullable String noReboot;
  @Nullable String braked;
  boolean hasTurn;
  boolean rebooting;

  /** Told of each call to the outside before it takes effect. It may throw, as a kill. */
  Consumer<String> before = step -> {};

  private final Healer healer;

  HealedNode(Path folder) {
    file = new HealFile(folder.resolve("slurm-heal.json"));
    Actions actions = new Actions(false, this::told);
    healer = new Healer("slurm", this, this, this, file, () -> cards.stamp().time(), actions);
  }

  private void told(Actions.Step step) {
    before.accept(step.kind().name());
    if (step.kind() == Actions.Kind.RUN) {
      done.add("power cycle");
    }
  }

  String id(int place) {
    return cards.gpu(place).id;
  }

  /** As {@code enforce} does. Returns the steps that it took. */
  List<String> run() {
    int known = done.size();
    Set<Task> inVain = new HashSet<>();
    for (int rounds = 0; rounds < 40; rounds++) {
      NodeVerdicts verdicts = verdicts();
      Optional<Task> task =
          healer.pass(verdicts, this).stream().filter(it -> !inVain.contains(it)).findFirst();
      if (task.isEmpty() && verdicts.equals(verdicts())) {
        return List.copyOf(done.subList(known, done.size()));
      }
      task.filter(it -> !healer.take(it, verdicts.boot(), this, Runnable::run))
          .ifPresent(inVain::add);
    }
    throw new AssertionError("It does not come to rest: " + done);
  }

  void boots() {
    rebooting = false;
    busy.clear();
    cards.reboot();
  }

  NodeVerdicts verdicts() {
    Map<String, Verdict> all = cards.verdicts(Scenario.remember(cards.ledger));
    List<GpuVerdict> gpus = new ArrayList<>();
    for (Card card : cards.cards()) {
      Verdict verdict = all.get(card.id());
      gpus.add(
          new GpuVerdict(
              card.facts().ref(card.id(), card.index()),
              verdict.health(),
              verdict.fenced(),
              verdict.quarantined(),
              causes(verdict)));
    }
    return new NodeVerdicts(cards.stamp().boot(), causes(all.get(LedgerRecord.NODE)), gpus);
  }

  private static List<Cause> causes(Verdict verdict) {
    return Stream.concat(
            verdict.findings().stream()
                .map(it -> new Cause(it.code(), it.health(), it.remedy(), it.meaning())),
            verdict.fences().stream()
                .map(it -> new Cause(it.code(), Health.HEALTHY, it.remedy(), it.meaning())))
        .toList();
  }

  @Override
  public void enforce(NodeVerdicts verdicts, Orders orders, Actions actions, Journal journal) {
    before.accept("fence");
    this.orders = orders;
    fenced = verdicts.fenced().stream().map(GpuVerdict::id).collect(Collectors.toSet());
  }

  @Override
  public HealPolicy healPolicy() {
    return policy;
  }

  @Override
  public Standing look(NodeVerdicts verdicts, Actions actions) {
    before.accept("look");
    boolean empty = orders.drain() && busy.isEmpty();
    return new Standing(Set.copyOf(busy), Set.of(), empty, rebooting, theirs, noReboot);
  }

  @Override
  public void reboot(NodeVerdicts verdicts, Actions actions) {
    before.accept("reboot");
    done.add("reboot");
    rebooting = true;
  }

  @Override
  public List<String> resetGroup(String card) {
    return Stream.concat(Stream.of(card), resetTogether.stream().map(this::id)).distinct().toList();
  }

  @Override
  public Optional<String> whyBusy(String card) {
    return Optional.empty();
  }

  @Override
  public void awaitTest(String card, String why) {
    before.accept("await");
    cards.command(
        LedgerRecord.Type.ACTION,
        card,
        ServiceRecords.TEST_AWAITED,
        action -> ServiceRecords.awaited(action, ServiceRecords.BY_HEALING));
  }

  @Override
  public void waiveTest(String card, String why) {
    record(card, ServiceRecords.TEST_WAIVED, why);
  }

  @Override
  public Optional<String> reset(String card) {
    resetGroup(card).forEach(member -> before.accept("reset " + member));
    done.add("reset " + place(card));
    for (String member : resetFails == null ? resetGroup(card) : List.<String>of()) {
      record(member, ServiceRecords.RESET, "");
      cards.verdict(member).findings().stream()
          .filter(fault -> Rules.DEFAULTS.get(fault.code()).isEvent())
          .filter(fault -> Rules.DEFAULTS.get(fault.code()).remedy() == Remedy.RESET)
          .forEach(
              fault ->
                  cards.command(
                      LedgerRecord.Type.CLEARED, member, fault.code(), UnaryOperator.identity()));
    }
    cards.seconds(1);
    return Optional.ofNullable(resetFails);
  }

  @Override
  public TestResult test(String card) {
    before.accept("test " + card);
    done.add("test " + place(card));
    cards.tested(card, outcome).seconds(1);
    return new TestResult(outcome, true, 60, null, Map.of());
  }

  private int place(String card) {
    return cards.gpus.stream().map(gpu -> gpu.id).toList().indexOf(card);
  }

  @Override
  public String collectEvidence() {
    before.accept("evidence");
    done.add("evidence");
    return "Saved.";
  }

  @Override
  public NodeVerdicts limit(NodeVerdicts verdicts, Journal journal) {
    return verdicts;
  }

  @Override
  public Optional<String> takeTurn() {
    hasTurn = braked == null;
    return Optional.ofNullable(braked);
  }

  @Override
  public void endTurn() {
    hasTurn = false;
  }

  @Override
  public List<LedgerRecord> entries() {
    return cards.ledger;
  }

  @Override
  public void record(String card, String code, String text) {
    cards.command(LedgerRecord.Type.ACTION, card, code, UnaryOperator.identity());
  }

  @Override
  public void recordDrain(String card, DrainRecords.Before drain) {
    throw new AssertionError("Healing drains no card in the driver.");
  }
}
