package gpukeeper.source.nvml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Sample;
import gpukeeper.source.demo.Simulator;
import gpukeeper.testing.SimulatedClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** When the library is tried in a child, and which of the simulator's eight cards are asked. */
class CrashGuardTest {
  private final SimulatedClock clock = new SimulatedClock();
  private final List<CrashingCards> probes = new ArrayList<>();
  private CrashingCards found = CrashingCards.NONE;
  private boolean initCrashes;

  private CrashGuard guard(boolean suspect) {
    CrashGuard.Probe probe =
        known -> {
          probes.add(known);
          if (initCrashes) {
            throw CrashProbe.nodesCrash("as it starts");
          }
          return found;
        };
    return new CrashGuard(new Simulator(false), probe, suspect, clock);
  }

  private static List<Integer> unasked(GpuSource.Session session) {
    return IntStream.range(0, 8)
        .filter(index -> session.devices().get(index).identify(new Sample()) == null)
        .boxed()
        .toList();
  }

  @Test
  void theLedgersCardIsNotTriedUntilItsRelease() throws DriverException {
    CrashGuard guard = guard(false);
    guard.leaveAlone(new CrashingCards(Set.of(3), 8));
    GpuSource.Session session = guard.open();
    assertThat(unasked(session)).containsExactly(3);
    assertThat(session.devicesChanged()).isFalse();
    assertThat(probes).isEmpty();

    guard.leaveAlone(new CrashingCards(Set.of(), 8));
    assertThat(session.devicesChanged()).isTrue();
    found = new CrashingCards(Set.of(3), 8);
    session = guard.open();
    assertThat(probes).hasSize(1);
    assertThat(unasked(session)).containsExactly(3);
    assertThat(session.devicesChanged()).isFalse();
  }

  @Test
  void anIndexFromBeforeARenumberingIsNotTrusted() throws DriverException {
    CrashGuard guard = guard(false);
    guard.leaveAlone(new CrashingCards(Set.of(3), 9));
    found = new CrashingCards(Set.of(2), 8);
    assertThat(unasked(guard.open())).containsExactly(2);
    assertThat(probes).containsExactly(CrashingCards.NONE);
  }

  @Test
  void aLibraryThatCrashesAtItsStartIsTriedTwiceAMinute() throws DriverException {
    CrashGuard guard = guard(true);
    initCrashes = true;
    assertThatThrownBy(guard::open).hasMessageContaining("crashes as it starts");
    initCrashes = false;
    assertThatThrownBy(guard::open).hasMessageContaining("crashes as it starts");
    clock.advance(Duration.ofSeconds(30));
    assertThat(unasked(guard.open())).isEmpty();
    guard.open();
    assertThat(probes).hasSize(2);
  }
}
