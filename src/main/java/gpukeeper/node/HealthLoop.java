package gpukeeper.node;

import gpukeeper.gpu.DriverError;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.SamplerSnapshot;
import gpukeeper.health.Card;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.detect.DriverRules;
import gpukeeper.health.detect.Evidence;
import gpukeeper.health.detect.FaultDetector;
import gpukeeper.health.detect.HostEvidence;
import gpukeeper.health.detect.XidCounter;
import gpukeeper.health.inventory.Location;
import gpukeeper.health.verdict.Verdicts;
import gpukeeper.ledger.KernelCursor;
import gpukeeper.ledger.Recordings;
import gpukeeper.sampling.Sampler;
import gpukeeper.util.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gathers the evidence, judges it, keeps the records and concludes. It starts no thread. */
final class HealthLoop {
  /** Seconds between the rounds of a calm node, while its watched readings move and while not. */
  private static final int WHEN_CALM = 4;

  private static final int RAREST = 20;

  private final NodeSetup setup;
  private final Clock clock;
  private final Sampler sampler;
  private final KernelFeed kernel;
  private final HostMonitor host;
  private final PciCache pci;
  private final StateStore store;
  private final XidCounter xids;
  private final FaultDetector detector;
  private final List<Reading> alarms;
  private final List<Reading> watched;

  private final boolean readsAnotherLog;
  private long kernelSequence;
  private long fingerprint;
  private boolean ready;
  private boolean allWasWell;
  private List<Notice> ownTroubles = List.of();
  private volatile NodeState judged;
  private volatile boolean hostJudged;
  private volatile long judgedAt;

  HealthLoop(
      NodeSetup setup,
      Clock clock,
      Sampler sampler,
      KernelFeed kernel,
      HostMonitor host,
      boolean readOnly) {
    this.setup = setup;
    this.clock = clock;
    this.sampler = sampler;
    this.kernel = kernel;
    this.host = host;
    judgedAt = clock.nanos();
    pci = new PciCache(setup.system());
    KernelCursor cursor = KernelCursor.read(setup.stateFolder(), setup.boot());

    FlightRecorder recorder =
        new FlightRecorder(sampler, kernel, setup.system(), new Recordings(setup.stateFolder()));
    store = new StateStore(setup, cursor, recorder, readOnly);
    readsAnotherLog = isAnotherLog(setup.host().savedLog(), store.state());
    kernelSequence = cursor.sequence();
    xids = new XidCounter(readsAnotherLog ? Map.of() : cursor.xids());
    detector = new FaultDetector(setup.policy(), xids, readOnly);
    alarms = detector.alarms();
    watched = detector.watched();
    setup.source().leaveAlone(DriverRules.crashingCards(store.state(), setup.boot()));
    judged = conclude(gather(sampler.snapshot(), false, false), store.state());
  }

  /** A copy of the daemon's own log has the record of the ledger's last fault. */
  private boolean isAnotherLog(@Nullable List<KernelEvent> saved, LedgerState state) {
    long last = state.kernelSequence(setup.boot());
    return saved != null && saved.stream().noneMatch(event -> event.sequence() == last);
  }

  /** Those that no daemon has judged. The numbers of another log say nothing about that. */
  Stream<KernelEvent> newsIn(List<KernelEvent> saved) {
    long judgedUpTo = kernelSequence;
    return readsAnotherLog
        ? saved.stream().map(KernelEvent::renumbered)
        : saved.stream().filter(event -> event.sequence() > judgedUpTo);
  }

  /** The last verdicts with the latest samples. Any thread may ask. */
  NodeState state() {
    return judged.refreshed(clock.now(), sampler.snapshot());
  }

  boolean isReady() {
    return judged.ready();
  }

  long judgedAt() {
    return judgedAt;
  }

  boolean hostJudged() {
    return hostJudged;
  }

  /** The last record of the kernel log that has been judged. */
  long kernelSequence() {
    return kernelSequence;
  }

  /** Takes what the daemon's other parts report. Returns whether it is news. */
  boolean tell(List<Notice> troubles) {
    boolean news = !troubles.equals(ownTroubles);
    ownTroubles = troubles;
    return news;
  }

  /** A cheap look, once a second while there is no news. */
  boolean isDue(int secondsWaited) {
    return secondsWaited >= RAREST
        || !isCalm()
        || (secondsWaited % WHEN_CALM == 0 && sampler.fingerprint(watched) != fingerprint);
  }

  private boolean isCalm() {
    return allWasWell
        && store.isAtRest()
        && !setup.detachWanted().getAsBoolean()
        && !detector.isTiming()
        && sampler.isQuiet(alarms);
  }

  /** {@code onChange} gets the new state if its verdicts differ from the last. */
  void round(Consumer<NodeState> onChange) {
    sampler.setDetached(setup.detachWanted().getAsBoolean());
    boolean backlogDelivered = kernel.backlogDelivered();
    boolean hostAsked = host.allAsked();
    fingerprint = sampler.fingerprint(watched);
    SamplerSnapshot snapshot = sampler.snapshot();
    // Events name a card by index or address, so they wait until it is known who is who.
    boolean settled = FaultDetector.settled(snapshot, setup.policy());
    if (!settled || !snapshot.driver().equals(judged.driver())) {
      pci.forget();
    }
    Evidence evidence = gather(snapshot, settled, backlogDelivered);
    LedgerState state = settled ? store.ownState(evidence) : store.state();
    List<LedgerRecord> entries = new ArrayList<>(detachments(evidence));
    if (settled) {
      entries.addAll(detector.judge(evidence, state));
      evidence
          .kernel()
          .forEach(event -> kernelSequence = Math.max(kernelSequence, event.sequence()));
      ready |= backlogDelivered;
    }
    state = store.keep(entries, evidence.stamp(), evidence.nanos());

    setup.source().leaveAlone(DriverRules.crashingCards(state, setup.boot()));
    NodeState before = judged;
    judged = conclude(evidence, state);
    judgedAt = evidence.nanos();
    allWasWell = judged.health() == Health.HEALTHY;
    hostJudged |= settled && hostAsked;
    if (judged.differsFrom(before)) {
      onChange.accept(judged);
    }
    store.settle(KernelCursor.at(setup.boot(), kernelSequence, xids.counts()), evidence.nanos());
  }

  private Evidence gather(SamplerSnapshot snapshot, boolean withEvents, boolean caughtUp) {
    long nanos = clock.nanos();
    List<DriverError> errors = withEvents ? sampler.takeErrors() : List.of();
    List<KernelEvent> lines = withEvents ? kernel.take() : List.of();
    return new Evidence(
        new LedgerRecord.Stamp(clock.now(), setup.boot()),
        nanos,
        snapshot,
        withEvents ? pci.bus(nanos) : List.of(),
        pci,
        host.evidence(),
        errors,
        withEvents ? sampler.takeXids() : List.of(),
        lines,
        caughtUp);
  }

  private List<LedgerRecord> detachments(Evidence evidence) {
    boolean detached = evidence.snapshot().driver().state() == DriverStatus.State.DETACHED;
    if (detached == (judged.driver().state() == DriverStatus.State.DETACHED)) {
      return List.of();
    }
    return List.of(
        LedgerRecord.about(
            evidence.stamp(),
            LedgerRecord.Type.ACTION,
            LedgerRecord.NODE,
            null,
            detached ? "detach" : "attach",
            "",
            null));
  }

  private NodeState conclude(Evidence evidence, LedgerState state) {
    SamplerSnapshot snapshot = evidence.snapshot();
    Instant now = evidence.stamp().time();
    List<Card> cards = FaultDetector.inventory(evidence, setup.policy(), state);
    // Until every card has had its chance, the list of them is not the node's.
    DriverStatus driver =
        FaultDetector.settled(snapshot, setup.policy())
            ? snapshot.driver()
            : new DriverStatus(DriverStatus.State.STARTING, snapshot.driver().version(), null);
    Verdicts verdicts = new Verdicts(setup.policy(), state, evidence.stamp(), driver, ready, cards);
    Map<String, Map<String, Long>> xidCounts = xids.counts();
    List<GpuState> gpus = new ArrayList<>();
    for (Card card : cards) {
      GpuHistory history = state.of(card.id());
      gpus.add(
          new GpuState(
              card,
              store.ofGpu(verdicts.of(card)),
              Location.of(card.facts(), setup.labels()),
              xidCounts.getOrDefault(card.id(), Map.of()),
              xids.last(card.id()),
              history.lifetimeLosses(),
              history.lossesSince(now.minus(setup.policy().lossWindow()))));
    }
    HostEvidence rest = evidence.host();
    List<Notice> notices = store.notices();
    notices.addAll(host.notices(rest));
    notices.addAll(ownTroubles);
    return new NodeState(
        now,
        setup.boot(),
        setup.source().name(),
        ready,
        driver,
        store.ofNode(verdicts.ofNode(host.pendingChecks(rest), rest.ports())),
        List.copyOf(notices),
        gpus,
        snapshot.lastSample(),
        snapshot.overruns(),
        verdicts.powerOrCoolingFault(rest.chassis()),
        Objects.requireNonNullElse(rest.ports(), List.of()),
        rest.checks(),
        new NodeState.KernelLogState(
            setup.host().kernelLog() != null && rest.kernelLogProblem() == null,
            kernel.overwrittenRecords()));
  }
}
