package gpukeeper.maintenance;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Baseline;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Best;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Holds a test's speeds to the card's own best, to its like and to a floor. It does no I/O. */
public final class Speeds {
  /**
   * Half the lanes or one generation less is 50 %. Neighbours and NUMA cost a copy up to a third.
   */
  private static final double LINK_SHARE = 0.6;

  /** A hot card at its power cap is slower than a cold one. */
  private static final double CARD_SHARE = 0.7;

  /** Of the link's raw rate. Only a link that is all but broken is below it on any host. */
  private static final double RAW_SHARE = 0.1;

  /** Each way, of the first and slowest generation. */
  private static final double NVLINK_RATE = 20e9;

  /** An H100 goes through its memory 33 times a second. */
  private static final double LEAST_SWEEPS = 0.5;

  /** An H100 gives 94e9 for each watt of its limit. */
  private static final double LEAST_FLOPS_PER_WATT = 3e9;

  private enum Kind {
    MEMORY(TestResult.MEMORY, "memory", CARD_SHARE),
    ARITHMETIC(TestResult.ARITHMETIC, "arithmetic", CARD_SHARE),
    TO_HOST(TestResult.TO_HOST, "to the host", LINK_SHARE),
    FROM_HOST(TestResult.FROM_HOST, "from the host", LINK_SHARE),
    TO_PEER(TestResult.TO_PEER, "to the peer", LINK_SHARE);

    final String key;
    final String words;
    final double share;

    Kind(String key, String words, double share) {
      this.key = key;
      this.words = words;
      this.share = share;
    }

    String amount(double speed) {
      return this == ARITHMETIC
          ? String.format(Locale.ROOT, "%.1f TFLOPS", speed / 1e12)
          : String.format(Locale.ROOT, "%.1f GB/s", speed / 1e9);
    }
  }

  private record Yardstick(double speed, double share, String whose) {}

  private final LedgerState state;
  private final GpuReport gpu;
  private final @Nullable PciAddress address;
  private final @Nullable PciAddress peer;
  private final Baseline link;

  Speeds(LedgerState state, GpuReport gpu, @Nullable GpuReport peer) {
    this.state = state;
    this.gpu = gpu;
    this.peer = peer == null ? null : peer.ref().address();
    address = gpu.ref().address();
    link = state.of(gpu.id()).baseline(address);
  }

  /** As in "memory 2900.0 GB/s, arithmetic 51.0 TFLOPS". Empty if there are none. */
  public static String words(Map<String, Double> speeds) {
    return Stream.of(Kind.values())
        .flatMap(
            kind ->
                Stream.ofNullable(speeds.get(kind.key))
                    .map(speed -> kind.words + " " + kind.amount(speed)))
        .collect(Collectors.joining(", "));
  }

  /**
   * One sentence for each speed that is too low, and then what to do if that is as it should be.
   */
  List<String> problems(Map<String, Double> speeds) {
    List<String> problems = new ArrayList<>();
    for (Kind kind : Kind.values()) {
      double speed = speeds.getOrDefault(kind.key, Double.NaN);
      yardsticks(kind)
          .filter(it -> speed < it.share * it.speed)
          .findFirst()
          .map(
              it ->
                  "Too slow: %s %s, against %s %s."
                      .formatted(kind.words, kind.amount(speed), kind.amount(it.speed), it.whose))
          .ifPresent(problems::add);
    }
    if (!problems.isEmpty()) {
      problems.add("If it is built so, run `gpukeeper accept " + GpuRef.shortId(gpu.id()) + "`.");
    }
    return problems;
  }

  /** A sentence that names the speeds for which no earlier pass sets a standard. */
  Optional<String> uncompared(Map<String, Double> speeds) {
    String names =
        Stream.of(Kind.values())
            .filter(kind -> speeds.containsKey(kind.key))
            .filter(kind -> yardsticks(kind).allMatch(it -> floor(kind).equals(Optional.of(it))))
            .map(kind -> kind.words)
            .collect(Collectors.joining(", "));
    return names.isEmpty()
        ? Optional.empty()
        : Optional.of("No earlier pass to compare with, so a loss may not show: " + names + ".");
  }

  /** Each pass hands the best on, so that it outlasts the old records and never sinks. */
  Map<String, Best> bestAfter(Map<String, Double> speeds) {
    Map<String, Best> best = new HashMap<>(bestOf(gpu.id(), address));
    for (Kind kind : Kind.values()) {
      Double speed = speeds.get(kind.key);
      if (speed != null) {
        double before = best(gpu.id(), address, kind).orElse(0.0);
        best.put(kind.key, new Best(Math.max(speed, before), setup(kind)));
      }
    }
    return best;
  }

  private Stream<Yardstick> yardsticks(Kind kind) {
    Optional<Yardstick> own =
        best(gpu.id(), address, kind).map(it -> new Yardstick(it, kind.share, "in its best test"));
    return state.of(gpu.id()).isAcceptedAt(address)
        ? own.stream()
        : Stream.of(own, ofItsLike(kind), floor(kind)).flatMap(Optional::stream);
  }

  /** The lower median, so that one card in a better place sets no standard. */
  private Optional<Yardstick> ofItsLike(Kind kind) {
    List<Double> speeds = new ArrayList<>();
    state
        .cards()
        .forEach(
            (id, facts) -> {
              if (!id.equals(gpu.id()) && Objects.equals(facts.identity().name(), gpu.name())) {
                best(id, facts.identity().address(), kind).ifPresent(speeds::add);
              }
            });
    return speeds.stream()
        .sorted()
        .skip(Math.max(0, speeds.size() - 1) / 2)
        .findFirst()
        .map(it -> new Yardstick(it, kind.share, "for its like in this node"));
  }

  /** For a card with no past. Empty if the card does not tell what it follows from. */
  private Optional<Yardstick> floor(Kind kind) {
    Yardstick floor =
        switch (kind) {
          case MEMORY ->
              new Yardstick(
                  LEAST_SWEEPS * gpu.reading(Reading.MEMORY_TOTAL),
                  1,
                  "as the least for its memory's size");
          case ARITHMETIC ->
              new Yardstick(
                  LEAST_FLOPS_PER_WATT * gpu.reading(Reading.POWER_LIMIT),
                  1,
                  "as the least for its power limit");
          case TO_HOST, FROM_HOST ->
              new Yardstick(pcieRate(), RAW_SHARE, "that its PCIe link can carry");
          case TO_PEER ->
              new Yardstick(linksToPeer() * NVLINK_RATE, RAW_SHARE, "that its NVLinks can carry");
        };
    return Optional.of(floor).filter(it -> it.speed > 0);
  }

  /** A lane carries about 1 GB/s at generation 3, and twice as much with each generation. */
  private double pcieRate() {
    int generation = link.level(Baseline.GENERATION);
    return generation == 0 ? 0 : link.level(Baseline.LANES) * 0.985e9 * Math.pow(2, generation - 3);
  }

  private long linksToPeer() {
    return gpu.nvlinks().stream()
        .filter(it -> it.up() && (it.toSwitch() || (peer != null && peer.equals(it.peer()))))
        .count();
  }

  private Optional<Double> best(String card, @Nullable PciAddress at, Kind kind) {
    return Optional.ofNullable(bestOf(card, at).get(kind.key))
        .filter(best -> best.setup().equals(setup(kind)))
        .map(Best::speed);
  }

  /** What a card did in another slot, or before an {@code accept}, says nothing about it now. */
  private Map<String, Best> bestOf(String card, @Nullable PciAddress at) {
    GpuHistory history = state.of(card);
    return history.service.passes().stream()
        .filter(pass -> history.lastAccept().filter(it -> it.time().isAfter(pass.time())).isEmpty())
        .filter(pass -> Objects.equals(pass.address(), at))
        .map(LedgerRecord::test)
        .filter(test -> test != null && test.best() != null)
        .map(test -> Objects.requireNonNull(test.best()))
        .reduce((earlier, later) -> later)
        .orElse(Map.of());
  }

  /** What the site has chosen, and no fault changes. Links count as they were at their best. */
  private String setup(Kind kind) {
    return switch (kind) {
      case MEMORY, ARITHMETIC ->
          String.format(
              Locale.ROOT,
              "%.0fW/%.0fMHz/%.0fMHz",
              gpu.reading(Reading.POWER_LIMIT),
              gpu.reading(Reading.GRAPHICS_CLOCK_APPLICATION) / 1e6,
              gpu.reading(Reading.MEMORY_CLOCK_APPLICATION) / 1e6);
      case TO_HOST, FROM_HOST ->
          "gen" + link.level(Baseline.GENERATION) + "x" + link.level(Baseline.LANES);
      case TO_PEER -> {
        int direct = link.level(Baseline.LINKS_TO + peer);
        yield "nv" + (direct > 0 ? direct : link.level(Baseline.LINKS));
      }
    };
  }
}
