package gpukeeper.node;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.SiteCheck;
import gpukeeper.health.Health;
import gpukeeper.health.detect.HostEvidence;
import gpukeeper.health.detect.Occupancy;
import gpukeeper.health.verdict.Finding;
import gpukeeper.host.CheckRunner;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps what the BMC, the network ports and the site's checks last said. */
final class HostMonitor {
  private static final int LONGEST_BACK_OFF = 16;
  private static final Duration PORTS_PERIOD = Duration.ofSeconds(5);
  private static final Duration PORTS_HUNG = Duration.ofSeconds(30);

  private final NodeSetup setup;
  private final KernelFeed kernel;
  private final @Nullable HostPoller<ChassisHealth> bmc;
  private final HostPoller<List<InfinibandPort>> ports;
  private final List<HostPoller<SiteCheck.Result>> checks = new ArrayList<>();
  private volatile Occupancy occupancy = Occupancy.NO_SCHEDULER;
  private boolean bmcEverRead;
  private int bmcBackOff = 1;

  HostMonitor(NodeSetup setup, Clock clock, KernelFeed kernel, Runnable onChange) {
    this.setup = setup;
    this.kernel = kernel;
    Supplier<ChassisHealth> ipmi = setup.host().bmc();
    bmc = ipmi == null ? null : new HostPoller<>(ipmi, this::pauseAfter, clock, onChange);
    ports =
        new HostPoller<>(setup.system()::infinibandPorts, read -> PORTS_PERIOD, clock, onChange);
    for (SiteCheck check : setup.host().checks()) {
      checks.add(
          new HostPoller<>(
              new CheckRunner(check)::run, result -> check.interval(), clock, onChange));
    }
  }

  /** A node with no BMC should not start a program in vain twice a minute. */
  private Duration pauseAfter(ChassisHealth read) {
    bmcEverRead |= read.problem() == null;
    Duration pause =
        Objects.requireNonNull(setup.policy().expected().bmcInterval())
            .multipliedBy(bmcEverRead ? 1 : bmcBackOff);
    bmcBackOff = Math.min(2 * bmcBackOff, LONGEST_BACK_OFF);
    return pause;
  }

  List<HostPoller<?>> pollers() {
    List<HostPoller<?>> all = new ArrayList<>(checks);
    all.add(ports);
    if (bmc != null) {
      all.add(bmc);
    }
    return all;
  }

  void setOccupancy(Occupancy occupancy) {
    this.occupancy = occupancy;
  }

  /** Whether every source has answered, failed or hung. */
  boolean allAsked() {
    return (bmc == null || bmc.latest() != null)
        && (ports.latest() != null || ports.isSilentFor(PORTS_HUNG))
        && checks.stream().allMatch(check -> check.latest() != null);
  }

  /** The time stamps of a saved log may have nothing to do with this node's uptime. */
  HostEvidence evidence() {
    String logProblem = kernel.whyUnreadable();
    return new HostEvidence(
        setup.host().savedLog() != null ? null : setup.system().uptime().orElse(null),
        setup.host().kernelLog() != null && kernel.backlogDelivered() && logProblem == null,
        logProblem,
        bmc == null ? ChassisHealth.NO_IPMITOOL : bmc.latest(),
        ports.isSilentFor(PORTS_HUNG) ? null : ports.latest(),
        checks.stream().flatMap(check -> Stream.ofNullable(check.latest())).toList(),
        occupancy);
  }

  List<Notice> notices(HostEvidence host) {
    List<Notice> notices = new ArrayList<>();
    if (host.kernelLogProblem() != null) {
      notices.add(
          new Notice(
              "kernel-log",
              "The kernel log is not being read, so Xids come from NVML alone, and faults from"
                  + " before the start, failed starts and PCIe errors go unseen. "
                  + host.kernelLogProblem()));
    }
    ChassisHealth chassis = host.chassis();
    if (bmc != null && chassis != null && chassis.problem() != null) {
      notices.add(
          new Notice(
              "ipmi", "Power supplies and fans are not being watched. " + chassis.problem()));
    }
    return notices;
  }

  List<Finding> pendingChecks(HostEvidence host) {
    return setup.host().checks().stream()
        .map(SiteCheck::name)
        .filter(name -> host.checks().stream().noneMatch(result -> result.name().equals(name)))
        .map(
            name ->
                Finding.plain(
                    "check-pending",
                    Health.UNKNOWN,
                    "The site's check " + name + " has not ended its first run yet"))
        .toList();
  }
}
