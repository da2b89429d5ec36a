package gpukeeper.health.detect;

import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.detect.RuleBuilder.defect;
import static gpukeeper.health.detect.RuleBuilder.mildDefect;

import gpukeeper.gpu.InfinibandPort;
import gpukeeper.health.Baseline;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;

/** InfiniBand and RoCE ports. One that was never up may have no cable, and is left alone. */
public final class InfinibandRules {
  /** For the modules to load and the subnet manager to come round. */
  private static final Duration COMING_UP = Duration.ofMinutes(2);

  private static final String CABLE = "Check its cable, its transceiver and the switch's port";
  private static final String CLEAR = ". A counter that has reached its top needs `perfquery -R`";
  private static final String ACCEPT = ". If that is meant, run `gpukeeper accept node`";

  /** Errors within ten minutes. A sound link has a stray bad symbol or packet, and no more. */
  private static final List<Map.Entry<String, Integer>> LIMITS =
      List.of(
          Map.entry(InfinibandPort.SYMBOL_ERROR, 100),
          Map.entry(InfinibandPort.RECEIVE_ERRORS, 100),
          Map.entry(InfinibandPort.RECOVERIES, 5),
          Map.entry(InfinibandPort.INTEGRITY_ERRORS, 1),
          Map.entry(InfinibandPort.OVERRUNS, 1));

  public static final Rule TOO_FEW =
      defect(
              "too-few-infiniband-ports",
              FAILED,
              NOTHING,
              "Fewer InfiniBand or RoCE ports are up than should be")
          .advice("Check the cables and the subnet manager, or correct expect.infiniband-ports")
          .ofNode(InfinibandRules::tooFew);

  static final List<Rule> ALL =
      List.of(
          TOO_FEW,
          // Jobs that stay within the node are none the worse for these.
          mildDefect("infiniband-down", "An InfiniBand or RoCE port that was up is down")
              .advice(CABLE + ACCEPT)
              .ofParts(InfinibandRules::onceUp, InfinibandRules::down),
          mildDefect("infiniband-slow", "An InfiniBand or RoCE port is slower than it was")
              .advice(CABLE + ACCEPT)
              .ofParts(InfinibandRules::onceUp, listed(InfinibandRules::slow)),
          mildDefect("infiniband-flapping", "An InfiniBand or RoCE port keeps going down")
              .advice(CABLE + CLEAR)
              .ofParts(InfinibandRules::onceUp, listed(InfinibandRules::flapping)),
          mildDefect("infiniband-errors", "An InfiniBand or RoCE port's errors are rising")
              .advice(CABLE + CLEAR)
              .ofParts(InfinibandRules::onceUp, listed(InfinibandRules::errors)));

  private InfinibandRules() {}

  /** Its rate in Gb/s, at least 1. A port that is down shows a rate that means nothing. */
  static int level(InfinibandPort port) {
    Double rate = port.gigabitsPerSecond();
    return port.isUp() ? Math.max(1, rate == null ? 0 : rate.intValue()) : 0;
  }

  private static Collection<String> onceUp(NodeContext node) {
    return node.baseline().under(Baseline.PORT);
  }

  private static Optional<InfinibandPort> find(NodeContext node, String key) {
    return node.ports().stream().filter(port -> port.key().equals(key)).findFirst();
  }

  private static BiFunction<NodeContext, String, CheckResult> listed(
      BiFunction<NodeContext, InfinibandPort, CheckResult> function) {
    return (node, key) ->
        onceUp(node).contains(key)
            ? find(node, key)
                .map(port -> function.apply(node, port))
                .orElse(CheckResult.CANNOT_TELL)
            : CheckResult.ABSENT;
  }

  /** The Ethernet port for management must not make up for an InfiniBand port that is down. */
  public static List<InfinibandPort> counted(List<InfinibandPort> ports, int expected) {
    List<InfinibandPort> infiniband =
        ports.stream().filter(port -> port.linkLayer().equals("InfiniBand")).toList();
    return infiniband.size() >= expected ? infiniband : ports;
  }

  private static CheckResult tooFew(NodeContext node) {
    int expected = node.expected().infinibandPorts();
    if (node.host().ports() == null) {
      return expected == 0 ? CheckResult.ABSENT : CheckResult.CANNOT_TELL;
    }
    List<InfinibandPort> ports = counted(node.host().ports(), expected);
    List<String> down =
        ports.stream().filter(port -> !port.isUp()).map(InfinibandPort::name).toList();
    int up = ports.size() - down.size();
    long everUp = ports.stream().filter(port -> history(node, port).wasEverUp()).count();
    String which = down.isEmpty() ? "" : "; down: " + String.join(", ", down);
    String evidence = up + " are up, and expect.infiniband-ports is " + expected + which;
    return up >= expected
        ? CheckResult.ABSENT
        : afterTheBoot(node, CheckResult.present(evidence), everUp >= expected);
  }

  private static CheckResult down(NodeContext node, String key) {
    Optional<InfinibandPort> port = find(node, key);
    if (!onceUp(node).contains(key) || port.filter(InfinibandPort::isUp).isPresent()) {
      return CheckResult.ABSENT;
    }
    String name = node.baseline().name(Baseline.PORT + key);
    String state = port.map(InfinibandRules::state).orElse(" is gone");
    PortHistory history = node.portHistories().get(key);
    CheckResult result =
        CheckResult.present(
            name + (name.equals(key) ? "" : " at " + key.split("/", -1)[0]) + state);
    return afterTheBoot(node, result, history != null && history.wasEverUp())
        .unless(node.host().ports() == null);
  }

  private static String state(InfinibandPort port) {
    if (port.state().isEmpty()) {
      return " does not tell its state";
    }
    String physical = port.physicalState().isEmpty() ? "" : ", " + port.physicalState();
    String waits = port.state().equals("INIT") ? ", so it waits for a subnet manager" : "";
    return " is " + port.state() + physical + waits;
  }

  private static CheckResult afterTheBoot(NodeContext node, CheckResult result, boolean cameUp) {
    return node.justBooted() && !cameUp ? result.ifItLasts(COMING_UP) : result;
  }

  private static CheckResult slow(NodeContext node, InfinibandPort port) {
    int best = node.baseline().level(Baseline.PORT + port.key());
    if (!port.isUp() || port.gigabitsPerSecond() == null) {
      return CheckResult.CANNOT_TELL;
    }
    return CheckResult.atLeast(
        best - level(port), 1, port.name() + " runs at " + level(port) + " of " + best + " Gb/s");
  }

  /** Once is a cable that was reseated. */
  private static CheckResult flapping(NodeContext node, InfinibandPort port) {
    String evidence = port.name() + " went down {} times within 10 min";
    CounterWindow<String> past = history(node, port).recent;
    CheckResult result =
        past.rose(InfinibandPort.LINK_DOWNED, 2, evidence)
            .or(past.rose(PortHistory.DROPS_SEEN, 2, evidence));
    return unlessStopped(result, port.hasStopped(InfinibandPort.LINK_DOWNED));
  }

  private static CheckResult errors(NodeContext node, InfinibandPort port) {
    CounterWindow<String> past = history(node, port).recent;
    CheckResult result = CheckResult.CANNOT_TELL;
    for (Map.Entry<String, Integer> limit : LIMITS) {
      String evidence = port.name() + ": " + limit.getKey() + " rose by {} within 10 min";
      result = result.or(past.rose(limit.getKey(), limit.getValue(), evidence));
    }
    return unlessStopped(
        result, LIMITS.stream().anyMatch(limit -> port.hasStopped(limit.getKey())));
  }

  private static CheckResult unlessStopped(CheckResult result, boolean stopped) {
    return stopped && !result.isPresent() ? CheckResult.CANNOT_TELL : result;
  }

  private static PortHistory history(NodeContext node, InfinibandPort port) {
    return Objects.requireNonNull(node.portHistories().get(port.key()));
  }
}
