package gpukeeper.health.detect;

import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.UNKNOWN;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.detect.RuleBuilder.condition;
import static gpukeeper.health.detect.RuleBuilder.defect;
import static gpukeeper.health.detect.RuleBuilder.mildDefect;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.SiteCheck;
import gpukeeper.health.Baseline;
import gpukeeper.health.Card;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** The rest of the node: its count of GPUs, its supplies and fans, and the site's own checks. */
public final class NodeRules {
  static final String BMC = "BMC";
  static final String KERNEL_LOG = "kernel log";
  private static final String SYSFS = "InfiniBand state";

  public static final Rule POWER_OR_COOLING =
      mildDefect("power-or-cooling", "A power supply or fan has failed")
          .advice("Repair it. If it was taken out for good, run `gpukeeper accept node`")
          .ofParts(NodeRules::sensors, NodeRules::sensor);

  static final List<Rule> ALL =
      List.of(
          defect("too-few-gpus", FAILED, NOTHING, "The node has fewer GPUs than it should")
              .advice(
                  "Power cycle it and reseat the cards that `lspci -d 10de:` lacks, or correct"
                      + " expect.gpus")
              .ofNode(NodeRules::tooFewPresent),
          // Their own fences keep work off the failed cards, and the others can go on.
          mildDefect("too-few-working-gpus", "Fewer GPUs work than should")
              .ofNode(NodeRules::tooFewWorking),
          POWER_OR_COOLING,
          mildDefect("source-gone", "The {} was read before and cannot be now, so faults go unseen")
              .advice("If that is meant, run `gpukeeper accept node`")
              .ofParts(node -> List.of(BMC, KERNEL_LOG, SYSFS), NodeRules::source),
          defect("check-failed", FAILED, NOTHING, "The site's check {} has failed")
              .ofParts(
                  NodeRules::checks, (node, name) -> check(node, name, SiteCheck.Status.CRITICAL)),
          mildDefect("check-warning", "The site's check {} warns")
              .ofParts(
                  NodeRules::checks, (node, name) -> check(node, name, SiteCheck.Status.WARNING)),
          condition("check-unknown", UNKNOWN, NOTHING, "The site's check {} gives no verdict")
              .advice("Try its command as the daemon's user. A script needs Unix line ends")
              .ofParts(
                  NodeRules::checks, (node, name) -> check(node, name, SiteCheck.Status.UNKNOWN)));

  private NodeRules() {}

  /** A card that is known to be missing has a fault and a fence of its own. */
  private static CheckResult tooFewPresent(NodeContext node) {
    long known =
        node.cards().stream()
            .filter(card -> !node.ledger().isUnsupported(card) || card.hasUuid())
            .map(card -> Objects.toString(card.address(), card.id()))
            .distinct()
            .count();
    boolean noneListed = node.cards().stream().allMatch(card -> card.observation() == null);
    return count(node, noneListed ? 0 : known, "are there");
  }

  /** A quarantined card does not count against the node. */
  private static CheckResult tooFewWorking(NodeContext node) {
    LedgerTransaction ledger = node.ledger();
    long working = 0;
    long unread = 0;
    for (Card card : node.cards()) {
      if (ledger.history(card).quarantine().isPresent()) {
        working++;
      } else if (!ledger.hasFailed(card)) {
        working += card.isRead() ? 1 : 0;
        unread += card.isRead() || ledger.isUnsupported(card) ? 0 : 1;
      }
    }
    return count(node, working, "work")
        .unless(working + unread >= node.expected().gpus() || tooFewPresent(node).isPresent());
  }

  private static CheckResult count(NodeContext node, long count, String verb) {
    int expected = node.expected().gpus();
    if (expected > 0 && !(node.driverIsUp() && node.evidence().caughtUp())) {
      return CheckResult.CANNOT_TELL;
    }
    return count >= expected
        ? CheckResult.ABSENT
        : CheckResult.present(count + " " + verb + ", and expect.gpus is " + expected);
  }

  private static Collection<String> sensors(NodeContext node) {
    List<String> keys = new ArrayList<>(node.baseline().under(Baseline.SENSOR));
    ChassisHealth bmc = node.host().chassis();
    if (bmc != null) {
      bmc.sensors().forEach(sensor -> keys.add(sensor.key()));
    }
    return keys;
  }

  static int level(ChassisHealth.Sensor sensor) {
    return switch (sensor.presence()) {
      case NO_READING -> 0;
      case READING -> 1;
      case DETECTED -> 2;
    };
  }

  /** A bay that was always empty is no fault. Part of a listing proves only a failure. */
  private static CheckResult sensor(NodeContext node, String key) {
    Duration interval = node.expected().bmcInterval();
    ChassisHealth bmc = node.host().chassis();
    if (interval == null || bmc == null) {
      return interval == null ? CheckResult.ABSENT : CheckResult.CANNOT_TELL;
    }
    Optional<ChassisHealth.Sensor> sensor =
        bmc.sensors().stream().filter(it -> it.key().equals(key)).findFirst();
    if (sensor.isPresent() && !sensor.get().failure().isEmpty()) {
      return CheckResult.present(sensor.get().name() + ": " + sensor.get().failure());
    }
    if (bmc.problem() != null) {
      return CheckResult.CANNOT_TELL;
    }
    Baseline best = node.baseline();
    // A BMC misses a reading now and then, so it takes a second listing.
    return sensor.map(NodeRules::level).orElse(0) >= best.level(Baseline.SENSOR + key)
        ? CheckResult.ABSENT
        : CheckResult.present(best.name(Baseline.SENSOR + key) + ": it was there, and is gone")
            .ifItLasts(node.grace(interval.plus(interval.dividedBy(2))));
  }

  /** One look may simply lack the daemon's rights, so these must always last. */
  private static CheckResult source(NodeContext node, String source) {
    HostEvidence host = node.host();
    if (source.equals(SYSFS)) {
      return host.ports() != null || node.baseline().under(Baseline.PORT).isEmpty()
          ? CheckResult.ABSENT
          : CheckResult.present("sysfs does not answer").ifItLasts(Duration.ofMinutes(1));
    }
    if (node.baseline().level(Baseline.SOURCE + source) == 0) {
      return CheckResult.ABSENT;
    }
    if (source.equals(KERNEL_LOG)) {
      return host.kernelLogProblem() != null
          ? CheckResult.present(host.kernelLogProblem()).ifItLasts(Duration.ofSeconds(30))
          : host.readsKernelLog() ? CheckResult.ABSENT : CheckResult.CANNOT_TELL;
    }
    Duration interval = node.expected().bmcInterval();
    ChassisHealth bmc = host.chassis();
    if (interval == null || (bmc != null && bmc.problem() == null)) {
      return CheckResult.ABSENT;
    }
    return bmc == null
        ? CheckResult.CANNOT_TELL
        : CheckResult.present(String.valueOf(bmc.problem())).ifItLasts(interval.multipliedBy(3));
  }

  private static Collection<String> checks(NodeContext node) {
    return node.expected().checks();
  }

  /** A check that gives no verdict does not take back its last one. */
  private static CheckResult check(NodeContext node, String name, SiteCheck.Status status) {
    if (!node.expected().checks().contains(name)) {
      return CheckResult.ABSENT;
    }
    for (SiteCheck.Result result : node.host().checks()) {
      if (result.name().equals(name) && result.status() == status) {
        return CheckResult.present(result.output());
      }
      if (result.name().equals(name) && result.status() != SiteCheck.Status.UNKNOWN) {
        return CheckResult.ABSENT;
      }
    }
    return CheckResult.CANNOT_TELL;
  }
}
