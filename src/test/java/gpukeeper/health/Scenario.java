package gpukeeper.health;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.DriverError;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuSource.XidReport;
import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.gpu.SamplerSnapshot;
import gpukeeper.gpu.SiteCheck;
import gpukeeper.health.detect.Evidence;
import gpukeeper.health.detect.FaultDetector;
import gpukeeper.health.detect.HostEvidence;
import gpukeeper.health.detect.Occupancy;
import gpukeeper.health.detect.Policy;
import gpukeeper.health.detect.Policy.FenceScope;
import gpukeeper.health.detect.Rules;
import gpukeeper.health.detect.XidCounter;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Verdict;
import gpukeeper.health.verdict.Verdicts;
import gpukeeper.host.KernelMessages;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A node on a simulated clock. A test changes its cards, lets time pass and reads the verdicts. */
public final class Scenario {
  /** One card, as sampling would report it. */
  public static final class Gpu {
    public String id;
    public PciAddress address;
    public Contact contact = Contact.ANSWERING;
    public boolean listed = true;
    public boolean onBus = true;
    public boolean opens = true;
    public boolean hangs;
    public String kernelDriver = "nvidia";
    public String model = "NVIDIA H100";
    public @Nullable Integer slotLanes;
    public @Nullable Integer socket;
    public Set<Parts.Kind> refused = Set.of();
    public @Nullable List<GpuProcess> processes = List.of();
    public final List<NvLink> links = new ArrayList<>();
    private final Map<Reading, Double> readings = new EnumMap<>(Reading.class);
    private long answeredAt;

    private Gpu(int place) {
      id = "GPU-%08x-93ab-4f26-8c17-e0b4a6d2f958".formatted(0x5d1e7c40 + place);
      address = new PciAddress(0, 0x2a + 0x10 * place, 0, 0);
    }

    public Gpu reads(Reading reading, double value) {
      readings.put(reading, value);
      return this;
    }

    public void fallsOff() {
      contact = Contact.REFUSED;
    }

    public void works() {
      contact = Contact.ANSWERING;
      hangs = false;
      listed = true;
      onBus = true;
      opens = true;
    }

    public void takenOut() {
      listed = false;
      onBus = false;
    }
  }

  private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

  public final List<LedgerRecord> ledger = new ArrayList<>();
  public final List<Gpu> gpus = new ArrayList<>();
  public DriverStatus driver = new DriverStatus(DriverStatus.State.UP, "580", null);
  public @Nullable ChassisHealth chassis;
  public @Nullable Duration uptime;
  public @Nullable String kernelLogProblem;
  public @Nullable List<InfinibandPort> ports = new ArrayList<>();
  public final List<SiteCheck.Result> checks = new ArrayList<>();
  public Occupancy occupancy = Occupancy.NO_SCHEDULER;

  private Policy policy;
  private final List<KernelEvent> kernel = new ArrayList<>();
  private final List<XidReport> events = new ArrayList<>();
  private final List<DriverError> errors = new ArrayList<>();
  private LedgerState state = new LedgerState();
  private XidCounter xids = new XidCounter(Map.of());
  private FaultDetector detector;
  private int boot;
  private long nanos;
  private long sequence;

  public Scenario(int count) {
    this(count, Rules.DEFAULTS, FenceScope.PAIR);
  }

  public Scenario(int count, Policy.Expected expected) {
    this(count, Rules.DEFAULTS, FenceScope.PAIR, expected);
  }

  public Scenario(int count, Rules rules, FenceScope scope) {
    this(count, rules, scope, new Policy.Expected(0, 0, Duration.ofSeconds(30), List.of()));
  }

  private Scenario(int count, Rules rules, FenceScope scope, Policy.Expected expected) {
    policy =
        new Policy(
            rules,
            Duration.ofSeconds(5),
            Duration.ofSeconds(30),
            Duration.ofSeconds(20),
            Duration.ofDays(1),
            3,
            Duration.ofDays(30),
            scope,
            false,
            expected);
    detector = new FaultDetector(policy, xids, false);
    IntStream.range(0, count).forEach(place -> gpus.add(new Gpu(place)));
  }

  public Gpu gpu(int place) {
    return gpus.get(place);
  }

  /** Links each of these cards to each other one. */
  public Scenario link(int... places) {
    for (int place : places) {
      for (int peer : places) {
        List<NvLink> links = gpu(place).links;
        if (peer != place) {
          links.add(new NvLink(links.size(), true, gpu(peer).address, false));
        }
      }
    }
    return this;
  }

  /** Gives the card 18 links to switches, of which so many are up. */
  public Scenario switched(int place, int up) {
    gpu(place).links.clear();
    IntStream.range(0, 18)
        .forEach(link -> gpu(place).links.add(new NvLink(link, link < up, null, link < up)));
    return this;
  }

  public Scenario linksDown(int place) {
    gpu(place).links.replaceAll(link -> new NvLink(link.number(), false, null, false));
    return this;
  }

  public Scenario kernelSays(String... messages) {
    for (String message : messages) {
      KernelMessages.parse(sequence++, nanos / 1000, message).ifPresent(kernel::add);
    }
    return this;
  }

  public Scenario logsXid(int place, int xid, String text) {
    return kernelSays(
        "NVRM: Xid (PCI:%s): %d, %s"
            .formatted(gpu(place).address.toString().replace(".0", ""), xid, text));
  }

  public Scenario nvmlXid(int index, int xid) {
    events.add(new XidReport(index, xid));
    return this;
  }

  public Scenario complains(int index, Answer answer) {
    errors.add(new DriverError(index, answer, "a call"));
    return this;
  }

  public Scenario operator(LedgerRecord.Type type, String id) {
    return command(type, id, null, UnaryOperator.identity());
  }

  /** Adds a record as a command does. */
  public Scenario command(
      LedgerRecord.Type type,
      String id,
      @Nullable String code,
      UnaryOperator<LedgerRecord> detail) {
    LedgerRecord entry =
        detail.apply(
            LedgerRecord.about(
                stamp(), type, id, state.of(id).facts().orElse(null), code, "why", "ann"));
    ledger.add(entry);
    state.apply(entry);
    return this;
  }

  /** The daemon knows nothing but the ledger afterwards. */
  public Scenario restart() {
    state = remember(ledger);
    detector = new FaultDetector(policy, xids, false);
    return this;
  }

  /** As {@code scan} does. */
  public Scenario looksOnce() {
    detector = new FaultDetector(policy, xids, true);
    return seconds(1);
  }

  /** The daemon lets go of the driver, and takes it up again. */
  public Scenario detachAndAttach() {
    DriverStatus before = driver;
    driver = new DriverStatus(DriverStatus.State.DETACHED, null, null);
    seconds(3).driver = before;
    return this;
  }

  public Scenario accept(String id) {
    return command(LedgerRecord.Type.ACTION, id, Baseline.ACCEPTED, UnaryOperator.identity());
  }

  public Scenario tested(String id, TestResult.Outcome outcome) {
    TestResult result = new TestResult(outcome, true, 60, null, Map.of());
    return command(
        LedgerRecord.Type.ACTION,
        id,
        ServiceRecords.TEST,
        action -> ServiceRecords.tested(action, result));
  }

  /** Restarts the daemon with this {@code test.gate}. */
  public Scenario gate(boolean on) {
    policy =
        new Policy(
            policy.rules(),
            policy.unknownAfter(),
            policy.failedAfter(),
            policy.slowdownAfter(),
            policy.degradedFor(),
            policy.lossLimit(),
            policy.lossWindow(),
            policy.fenceScope(),
            on,
            policy.expected());
    return restart();
  }

  /** Every card works again. */
  public Scenario reboot() {
    boot++;
    sequence = 0;
    xids = new XidCounter(Map.of());
    gpus.forEach(Gpu::works);
    return restart();
  }

  /** The kernel's records come again from the first, as after a crash. */
  public Scenario rewindLog() {
    sequence = 0;
    return this;
  }

  /** One round of judging for each second. */
  public Scenario seconds(int count) {
    IntStream.range(0, count).forEach(unused -> after(Duration.ofSeconds(1)));
    return this;
  }

  /** One round, after this time. */
  public Scenario after(Duration time) {
    nanos += time.toNanos();
    List<Gpu> listed = listed();
    for (Gpu gpu : listed) {
      if (gpu.contact == Contact.REFUSED || gpu.contact == Contact.ERRORS) {
        complains(listed.indexOf(gpu), gpu.contact == Contact.REFUSED ? Answer.LOST : Answer.ERROR);
      } else if (!gpu.hangs) {
        gpu.answeredAt = nanos;
      }
    }
    ledger.addAll(detector.judge(evidence(), state));
    List.of(kernel, events, errors).forEach(List::clear);
    return this;
  }

  public List<Card> cards() {
    return FaultDetector.inventory(evidence(), policy, state);
  }

  public Verdict verdict(int place) {
    return verdict(gpu(place).id);
  }

  public Verdict verdict(String id) {
    return Objects.requireNonNull(verdicts(state).get(id), id);
  }

  public Health health(int place) {
    return verdict(place).health();
  }

  /** By card, with the node's own. */
  public Map<String, Verdict> verdicts(LedgerState records) {
    List<Card> cards = FaultDetector.inventory(evidence(), policy, records);
    Verdicts verdicts = new Verdicts(policy, records, stamp(), driver, true, cards);
    Map<String, Verdict> all =
        new HashMap<>(Map.of(LedgerRecord.NODE, verdicts.ofNode(List.of(), ports)));
    cards.forEach(card -> all.put(card.id(), verdicts.of(card)));
    return all;
  }

  public List<String> codes(int place) {
    return verdict(place).codes().toList();
  }

  public List<String> nodeCodes() {
    return verdict(LedgerRecord.NODE).findings().stream().map(Finding::code).toList();
  }

  /** All that is said of the card or the node. */
  public String words(String id) {
    return String.join(" ", verdict(id).sentences());
  }

  public List<Integer> fenced() {
    return IntStream.range(0, gpus.size())
        .filter(place -> verdict(place).fenced())
        .boxed()
        .toList();
  }

  public int losses(int place) {
    return state.of(gpu(place).id).lifetimeLosses();
  }

  public Map<String, Long> xids(int place) {
    return xids.counts().getOrDefault(gpu(place).id, Map.of());
  }

  public List<LedgerRecord> faults() {
    return ledger.stream().filter(entry -> entry.type() == LedgerRecord.Type.FAULT).toList();
  }

  public static LedgerState remember(List<LedgerRecord> entries) {
    LedgerState state = new LedgerState();
    entries.forEach(state::apply);
    return state;
  }

  public LedgerRecord.Stamp stamp() {
    return new LedgerRecord.Stamp(START.plusNanos(nanos), "boot-" + boot);
  }

  private List<Gpu> listed() {
    return gpus.stream()
        .filter(gpu -> gpu.listed && driver.state() == DriverStatus.State.UP)
        .toList();
  }

  private Evidence evidence() {
    List<Observation> seen = new ArrayList<>();
    listed().forEach(gpu -> seen.add(observe(seen.size(), gpu)));
    return new Evidence(
        stamp(),
        nanos,
        new SamplerSnapshot(driver, seen, null, 0),
        gpus.stream()
            .filter(gpu -> gpu.onBus)
            .map(gpu -> new BusDevice(gpu.address, gpu.kernelDriver, gpu.slotLanes))
            .toList(),
        address ->
            new Placement(
                "Slot " + address.bus() / 16,
                "SMBIOS",
                List.of(new PciAddress(0, address.bus() - 10, 1, 1), address),
                0,
                null),
        new HostEvidence(
            uptime, kernelLogProblem == null, kernelLogProblem, chassis, ports, checks, occupancy),
        errors,
        events,
        kernel,
        true);
  }

  private Observation observe(int index, Gpu gpu) {
    Duration silence = Duration.ofNanos(nanos - gpu.answeredAt);
    boolean fresh = gpu.contact == Contact.ANSWERING && !gpu.hangs;
    return new Observation(
        index,
        gpu.opens
            ? new GpuIdentity(
                gpu.id, gpu.address, gpu.model, null, null, null, index, gpu.socket, null)
            : null,
        gpu.contact,
        gpu.contact != Contact.ANSWERING,
        silence,
        silence,
        fresh ? Readings.of(gpu.readings) : Readings.NONE,
        fresh
            ? new Parts(List.copyOf(gpu.links), List.of(), gpu.processes, gpu.refused)
            : Parts.NONE,
        1,
        Observation.BackOff.NONE);
  }
}
