package gpukeeper.jobs;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static gpukeeper.fuzz.Expectations.assertReadsBack;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.EnergyCount;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tick;
import gpukeeper.testing.SimulatedClock;
import gpukeeper.util.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The running jobs on disk, and the daemon that goes on from them. */
public final class JobFilesFuzz {

  private JobFilesFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    RunningJobs open;
    try {
      open = Json.parse(new String(input, UTF_8), RunningJobs.class);
    } catch (IOException refusal) {
      assertOneLine(refusal.getMessage(), 200);
      return;
    }
    assertWritesTheSame(open);
    open.strayProcesses().forEach(stray -> assertThat(stray.gpu()).isNotNull());
    for (boolean sameBoot : List.of(true, false)) {
      SimulatedClock clock = new SimulatedClock();
      FaultAttribution faults =
          new FaultAttribution(new NoSamples(), clock, Duration.ofSeconds(30));
      faults.update(List.of());
      Accountant accountant =
          new Accountant(
              new NoSamples(),
              faults,
              Duration.ofSeconds(1),
              Duration.ofMinutes(1),
              clock,
              "node1",
              pid -> Optional.empty());
      accountant.restore(List.of(), open, sameBoot);
      assertWritesTheSame(accountant.save("boot"));
      clock.advance(Duration.ofMinutes(1));
      for (JobUsage finished : accountant.advance(List::of)) {
        assertReadsBack(finished);
        assertThat(finished.seconds()).isNotNegative();
        assertThat(finished.coverage()).isBetween(0.0, 1.0);
      }
    }
  }

  private static void assertWritesTheSame(RunningJobs running) throws IOException {
    String text = Json.compact(running);
    assertThat(Json.compact(Json.parse(text, RunningJobs.class))).isEqualTo(text);
  }

  static final class NoSamples implements Meters {
    @Override
    public List<Tick> ticksAfter(String uuid, long nanos) {
      return List.of();
    }

    @Override
    public Parts parts(String uuid) {
      return Parts.NONE;
    }

    @Override
    public List<EnergyCount> countsAfter(String uuid, long nanos) {
      return List.of();
    }

    @Override
    public double latest(String uuid, Reading reading) {
      return Double.NaN;
    }

    @Override
    public void readProcessesClosely(Set<String> uuids) {}
  }
}
