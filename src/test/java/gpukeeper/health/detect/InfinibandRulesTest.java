package gpukeeper.health.detect;

import static gpukeeper.health.Health.FAILED;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InfinibandRulesTest {
  private Scenario node = new Scenario(1);

  private static InfinibandPort port(
      int place, String state, double rate, Map<String, Long> counters) {
    return new InfinibandPort(
        "mlx5_" + place,
        1,
        new PciAddress(0, place + 1, 0, 0),
        state,
        "Polling",
        "InfiniBand",
        rate,
        counters);
  }

  private Scenario ports(String... states) {
    node.ports =
        IntStream.range(0, states.length)
            .mapToObj(at -> port(at, states[at], 400, Map.of()))
            .toList();
    return node;
  }

  @Test
  void onlyAPortThatWasUpIsMissedAndThatUntilItIsBack() {
    assertThat(ports("ACTIVE", "DOWN").seconds(100).faults()).isEmpty();
    assertThat(ports("DOWN", "DOWN").restart().seconds(1).words(LedgerRecord.NODE))
        .contains("mlx5_0/1 at 0000:01:00.0 is DOWN, Polling")
        .doesNotContain("mlx5_1");
    assertThat(ports().reboot().seconds(100).nodeCodes()).containsExactly("infiniband-down");
    node.ports = null;
    assertThat(node.seconds(70).nodeCodes()).containsExactly("infiniband-down", "source-gone");
    assertThat(ports("ACTIVE", "DOWN").seconds(3).nodeCodes()).isEmpty();
  }

  @Test
  void anAdapterThatDropsOutIsNamedThoughTheOthersAreRenumbered() {
    ports("ACTIVE", "ACTIVE").seconds(1).reboot();
    node.ports =
        List.of(
            new InfinibandPort(
                "mlx5_0", 1, new PciAddress(0, 2, 0, 0), "ACTIVE", "", "", 400.0, Map.of()));
    assertThat(node.seconds(1).words(LedgerRecord.NODE)).contains("at 0000:01:00.0 is gone");
    assertThat(node.accept(LedgerRecord.NODE).seconds(1).nodeCodes()).isEmpty();
  }

  @Test
  void portsGetTimeToComeUpAfterABoot() {
    node = new Scenario(1, new Policy.Expected(0, 2, null, List.of()));
    ports("ACTIVE", "ACTIVE").seconds(1).reboot().uptime = Duration.ofSeconds(20);
    assertThat(ports("INIT", "DOWN").seconds(100).nodeCodes())
        .containsExactly("infiniband-waiting");
    assertThat(ports("ACTIVE", "INIT").seconds(30).words(LedgerRecord.NODE))
        .contains(
            "1 are up, and expect.infiniband-ports is 2; down: mlx5_1/1",
            "waits for a subnet manager");
    assertThat(node.verdict(LedgerRecord.NODE).health()).isEqualTo(FAILED);
  }

  @Test
  void aPortIsHeldToItsOwnBestRate() {
    node.ports = List.of(port(0, "ACTIVE", 400, Map.of()), port(1, "ACTIVE", 25, Map.of()));
    assertThat(node.seconds(10).faults()).isEmpty();
    node.ports = List.of(port(0, "ACTIVE", 100, Map.of()), port(1, "ACTIVE", 25, Map.of()));
    assertThat(node.reboot().seconds(1).words(LedgerRecord.NODE))
        .contains("mlx5_0/1 runs at 100 of 400 Gb/s");
  }

  @ParameterizedTest
  @CsvSource({
    "link_downed, 1, ",
    "link_downed, 2, infiniband-flapping",
    "symbol_error, 99, ",
    "symbol_error, 100, infiniband-errors",
    "port_rcv_errors, 100, infiniband-errors",
    "link_error_recovery, 5, infiniband-errors",
    "local_link_integrity_errors, 1, infiniband-errors",
    "excessive_buffer_overrun_errors, 1, infiniband-errors",
    "symbol_error, -200, "
  })
  void aCounterCountsByItsRise(String counter, long rise, String code) {
    node.ports = List.of(port(0, "ACTIVE", 400, Map.of(counter, 200L)));
    node.seconds(10).ports = List.of(port(0, "ACTIVE", 400, Map.of(counter, 200 + rise)));
    List<String> codes = Stream.ofNullable(code).toList();
    assertThat(node.seconds(1).nodeCodes()).isEqualTo(codes);
    assertThat(node.restart().seconds(590).nodeCodes()).isEqualTo(codes);
    assertThat(node.seconds(20).nodeCodes()).isEmpty();
  }

  @Test
  void aPortWithoutCountersIsSeenToFlap() {
    for (String state : List.of("ACTIVE", "DOWN", "ACTIVE", "DOWN", "ACTIVE")) {
      ports(state).seconds(70);
    }
    assertThat(node.nodeCodes()).containsExactly("infiniband-flapping");
  }

  @Test
  void anEthernetPortMakesUpForNoInfinibandPort() {
    InfinibandPort bond =
        new InfinibandPort("mlx5_bond_0", 1, null, "ACTIVE", "", "Ethernet", 25.0, Map.of());
    node = new Scenario(1, new Policy.Expected(0, 2, null, List.of()));
    node.ports = List.of(port(0, "ACTIVE", 400, Map.of()), port(1, "DOWN", 10, Map.of()), bond);
    assertThat(node.seconds(1).nodeCodes()).containsExactly("too-few-infiniband-ports");

    node = new Scenario(1);
    ports("ACTIVE").seconds(1).reboot().ports = List.of(bond);
    assertThat(node.seconds(1).nodeCodes()).containsExactly("infiniband-down");
  }

  @Test
  void aCounterThatHasStoppedAtItsTopEndsNoFault() {
    node.ports = List.of(port(0, "ACTIVE", 400, Map.of("symbol_error", 7L, "port_rcv_errors", 0L)));
    node.seconds(10).ports =
        List.of(port(0, "ACTIVE", 400, Map.of("symbol_error", 65_535L, "port_rcv_errors", 0L)));
    assertThat(node.seconds(700).nodeCodes()).containsExactly("infiniband-errors");
  }
}
