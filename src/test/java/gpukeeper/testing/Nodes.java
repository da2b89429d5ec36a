package gpukeeper.testing;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.health.CardFacts;
import gpukeeper.health.Health;
import gpukeeper.health.inventory.Location;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Verdict;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;

/** Node states made by hand, for the code that only renders one. */
public final class Nodes {
  public static final Instant NOW = Instant.ofEpochSecond(1_800_000_000);

  private Nodes() {}

  /** Any characters, mixed with those that mean something in one of our formats. */
  public static Arbitrary<String> oddText() {
    return Arbitraries.oneOf(
            Arbitraries.strings().all().ofMaxLength(60),
            Arbitraries.of(
                "\"", "\\", "\n", "\r", "\n- x\n", "\nStart = true", "\"} 1", "\u001b[2J", "😀"))
        .list()
        .ofMaxSize(12)
        .map(parts -> String.join("", parts));
  }

  public static String uuid(int index) {
    return "GPU-%08x-0000-0000-0000-000000000000".formatted(index);
  }

  /** {@code text} is its name and serial, and the words of its fault unless it is healthy. */
  public static GpuState gpu(int index, String text, Health health, Map<Reading, Double> readings) {
    PciAddress address = new PciAddress(0, index, 0, 0);
    GpuIdentity identity =
        new GpuIdentity(uuid(index), address, text, text, null, text, index, null, null);
    Observation seen =
        new Observation(
            index,
            identity,
            Observation.Contact.ANSWERING,
            false,
            Duration.ZERO,
            Duration.ZERO,
            Readings.of(readings),
            Parts.NONE,
            1,
            Observation.BackOff.NONE);
    CardFacts facts = CardFacts.of(identity);
    List<Finding> findings =
        health == Health.HEALTHY ? List.of() : List.of(Finding.plain("lost", health, text));
    return new GpuState(
        new gpukeeper.health.Card(uuid(index), facts, seen),
        Verdict.ofGpu(findings, List.of(), false),
        Location.of(facts, Map.of(address, text)),
        Map.of(),
        0,
        0,
        0);
  }

  public static NodeState of(List<GpuState> gpus) {
    return new NodeState(
        NOW,
        "boot",
        "nvml",
        true,
        new DriverStatus(DriverStatus.State.UP, "580.82.07", null),
        Verdict.ofNode(List.of()),
        List.of(),
        gpus,
        NOW,
        0,
        null,
        List.of(),
        List.of(),
        new NodeState.KernelLogState(true, 0));
  }
}
