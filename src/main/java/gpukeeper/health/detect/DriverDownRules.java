package gpukeeper.health.detect;

import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.Remedy.REBOOT;
import static gpukeeper.health.detect.RuleBuilder.condition;
import static gpukeeper.health.detect.RuleBuilder.defect;

import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.DriverStatus.Cause;
import gpukeeper.gpu.PciAddress;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Whether a new job would find a driver at all. */
final class DriverDownRules {
  /** Time for a module to be reloaded. */
  private static final Duration GRACE = Duration.ofSeconds(10);

  /** Time for a boot to load the module. */
  private static final Duration LOADING = Duration.ofMinutes(1);

  /** Not nouveau, which takes a card just when NVIDIA's module is missing. */
  private static final Set<String> PASS_THROUGH = Set.of("vfio-pci", "pci-stub", "pciback");

  static final List<Rule> ALL =
      List.of(
          condition("driver-mismatch", FAILED, REBOOT, "New jobs cannot use the driver")
              .ofNode(DriverDownRules::mismatch),
          defect("no-driver", FAILED, NOTHING, "The node's GPUs have no working driver")
              .advice("If they were taken out for good, run `gpukeeper forget` for each")
              .ofNode(DriverDownRules::noDriver));

  private DriverDownRules() {}

  private static CheckResult mismatch(NodeContext node) {
    DriverStatus driver = node.evidence().snapshot().driver();
    if (node.driverIsUp()) {
      return driver.problem() == null ? CheckResult.ABSENT : CheckResult.present(driver.problem());
    }
    return driver.cause() == Cause.MISMATCH ? afterGrace(node, driver) : CheckResult.CANNOT_TELL;
  }

  private static CheckResult noDriver(NodeContext node) {
    DriverStatus driver = node.evidence().snapshot().driver();
    if (driver.cause() == Cause.CRASH) {
      return afterGrace(node, driver);
    }
    if (node.driverIsUp() || !shouldHaveGpus(node)) {
      return CheckResult.ABSENT;
    }
    Duration uptime = node.host().uptime();
    boolean jobsLackIt =
        driver.cause() == Cause.UNAVAILABLE
            || driver.cause() == Cause.NO_LIBRARY
            || (driver.cause() == Cause.NO_NAMED_LIBRARY && !kernelHoldsCards(node));
    return jobsLackIt
        ? afterGrace(node, driver).unless(uptime != null && uptime.compareTo(LOADING) < 0)
        : CheckResult.CANNOT_TELL;
  }

  private static boolean kernelHoldsCards(NodeContext node) {
    return node.evidence().bus().stream().anyMatch(device -> "nvidia".equals(device.driver()));
  }

  /** One look cannot wait, and a job that started at that moment would fail too. */
  private static CheckResult afterGrace(NodeContext node, DriverStatus driver) {
    return CheckResult.present(String.valueOf(driver.problem()))
        .ifItLasts(node.oneLook() ? Duration.ZERO : GRACE);
  }

  private static boolean shouldHaveGpus(NodeContext node) {
    return node.expected().gpus() > 0
        || node.ledger().state.cards().values().stream()
            .map(facts -> facts.identity())
            .anyMatch(card -> card.uuid() != null && !isAGuests(node, card.address()));
  }

  private static boolean isAGuests(NodeContext node, @Nullable PciAddress address) {
    return node.evidence().bus().stream()
        .filter(device -> device.address().equals(address))
        .map(BusDevice::driver)
        .anyMatch(driver -> driver != null && PASS_THROUGH.contains(driver));
  }
}
