package gpukeeper.health.detect;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.InfinibandPort;
import gpukeeper.health.Baseline;
import gpukeeper.health.Card;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * What one round goes by, and with it each rule about the node.
 *
 * @param oneLook whether this round is the only one, so that nothing can be waited for
 */
record NodeContext(
    LedgerTransaction ledger,
    Evidence evidence,
    List<Card> cards,
    DriverOutage trouble,
    Map<String, PortHistory> portHistories,
    boolean oneLook) {
  private static final Duration BOOT_TAKES = Duration.ofMinutes(5);

  HostEvidence host() {
    return evidence.host();
  }

  /** None while sysfs does not answer. */
  List<InfinibandPort> ports() {
    return Objects.requireNonNullElse(host().ports(), List.of());
  }

  Policy.Expected expected() {
    return ledger.policy.expected();
  }

  Baseline baseline() {
    return ledger.baseline(Card.NODE);
  }

  boolean driverIsUp() {
    return evidence.snapshot().driver().state() == DriverStatus.State.UP;
  }

  boolean has(Rule fault) {
    return ledger.has(Card.NODE, fault);
  }

  boolean justBooted() {
    Duration uptime = host().uptime();
    return uptime != null && uptime.compareTo(BOOT_TAKES) < 0;
  }

  /** The time to allow for something to come up. One look allows it only soon after the boot. */
  Duration grace(Duration time) {
    return oneLook && !justBooted() ? Duration.ZERO : time;
  }
}
