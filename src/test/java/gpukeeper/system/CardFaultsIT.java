package gpukeeper.system;

import static gpukeeper.health.TestResult.Outcome.FAILED;
import static gpukeeper.health.TestResult.Outcome.NOT_RUN;
import static gpukeeper.health.TestResult.Outcome.PASSED;
import static gpukeeper.testing.CudaStandIn.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.awaitility.Awaitility.await;

import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.selftest.exercise.Bench;
import gpukeeper.selftest.exercise.BuiltInTest.Progress;
import gpukeeper.selftest.exercise.BuiltInTest.Report;
import gpukeeper.testing.Cli;
import gpukeeper.testing.CudaStandIn.Part;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the built-in test makes of each fault that the stand-in for libcuda can have. */
class CardFaultsIT {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  @TempDir Path dir;
  private Bench bench;

  /** The report has one problem or note, which holds {@code says}. */
  record Case(Outcome outcome, String says, Consumer<Bench> fault) {
    @Override
    public String toString() {
      return outcome + ": " + says;
    }
  }

  @BeforeEach
  void build() {
    bench = new Bench(dir);
  }

  // The 7 MiB that are tested lie in blocks of 4, 2 and 1 MiB.
  static Stream<Case> faults() {
    return Stream.of(
        new Case(
            FAILED,
            "458752 of 917504 words came back wrong, the first at offset 0x0, in the bits"
                + " 0x0000000000001000",
            b -> b.card.stuckAddressLine(12)),
        new Case(
            FAILED,
            "262144 of 917504 words came back wrong, the first at offset 0x0, in the bits"
                + " 0x0000000000400000",
            b -> b.card.stuckAddressLine(32)),
        new Case(FAILED, "a wrong sum in 1 of 128 threads", b -> b.card.wrongSum()),
        new Case(FAILED, "to the host and back, 1 of", b -> b.card.spoilsCopies(Part.FROM_HOST)),
        new Case(FAILED, Bench.PEER + " and back, 1 of", b -> b.card.spoilsCopies(Part.TO_PEER)),
        new Case(FAILED, "crashed on the card (arithmetic)", b -> b.card.crashes()),
        new Case(
            FAILED,
            "hung on the card (arithmetic)",
            b -> {
              b.card.hangs();
              b.patience = Duration.ofSeconds(2);
            }),
        new Case(FAILED, "ECC_UNCORRECTABLE", b -> b.card.fails("cuEventSynchronize", 214)),
        new Case(NOT_RUN, "OOM killer", b -> b.card.killedIn("cuLaunchKernel")),
        new Case(NOT_RUN, "crashed before any work", b -> b.card.crashesIn("cuInit")),
        new Case(NOT_RUN, "Only 2 of 8 MiB could be had", b -> b.card.taken(5 * MIB)),
        new Case(PASSED, "left out. In the peer's own memory", b -> b.peer.stuckBit(0, 0, true)));
  }

  static Stream<Case> moreFaults() {
    return Stream.of(
        new Case(
            FAILED,
            "offset 0x6ffff8, in the bits 0x0000000000000001",
            b -> b.card.stuckBit(7 * MIB - 8, 0, false)),
        new Case(FAILED, "in the bits 0x0000000000000008", b -> b.card.stuckAddressLine(3)),
        new Case(FAILED, "counted 910336 words where there are 917504", b -> b.card.idleThread()),
        new Case(FAILED, "host and back, 1 of", b -> b.card.spoilsCopies(Part.TO_HOST)),
        new Case(FAILED, "back, 131072 of 131072", b -> b.card.dropsCopies(Part.FROM_HOST)),
        new Case(FAILED, "back, 131072 of 131072", b -> b.card.dropsCopies(Part.TO_PEER)),
        new Case(
            FAILED,
            "hung on the card (host copies)",
            b -> {
              b.card.hangsIn("cuMemcpyHtoDAsync_v2");
              b.patience = Duration.ofSeconds(15);
            }),
        new Case(
            FAILED, "(peer copies): cuMemcpyPeer", b -> b.card.fails("cuMemcpyPeerAsync", 220)),
        new Case(FAILED, "(preparing)", b -> b.card.fails("cuDevicePrimaryCtxRetain", 214)),
        new Case(FAILED, "(999)", b -> b.card.fails("cuLaunchKernel", 999)),
        new Case(NOT_RUN, "nvidia_uvm", b -> b.card.fails("cuInit", 999)),
        new Case(NOT_RUN, "may open /dev/nvidia", b -> b.card.fails("cuInit", 304)),
        new Case(NOT_RUN, "nvidia-smi -L", b -> b.card.hidden()),
        new Case(NOT_RUN, "ptxjitcompiler", b -> b.card.fails("cuModuleLoadData", 221)),
        new Case(PASSED, "Only 6 of 8 MiB", b -> b.card.withholds(MIB)),
        new Case(NOT_RUN, "OOM killer", b -> b.card.killedIn("cuMemcpyPeerAsync")),
        new Case(
            PASSED, "Only 3 of 8 MiB were tested, since the card shares", b -> b.card.integrated()),
        new Case(PASSED, "Only 5 of 8 MiB were tested, since the rest", b -> b.card.taken(2 * MIB)),
        new Case(PASSED, "left out. CUDA crashed", b -> b.peer.crashesIn("cuInit")),
        new Case(
            PASSED, "left out. cuDevicePri", b -> b.peer.fails("cuDevicePrimaryCtxRetain", 214)),
        new Case(PASSED, "topo -p2p", b -> b.card.fails("cuCtxEnablePeerAccess", 217)));
  }

  @ParameterizedTest
  @MethodSource("faults")
  void aFaultHasItsOutcome(Case expected) {
    expected.fault().accept(bench);

    Report report = bench.runWithPeer();

    assertThat(report.result().outcome()).as(report.toString()).isEqualTo(expected.outcome());
    assertThat(expected.outcome() == PASSED ? report.notes() : report.problems())
        .singleElement()
        .asString()
        .contains(expected.says());
    assertThat(holders()).isEmpty();
  }

  @Tag("long")
  @ParameterizedTest
  @MethodSource("moreFaults")
  void aRarerFaultHasItsOutcome(Case expected) {
    aFaultHasItsOutcome(expected);
  }

  @Test
  void slowPartsShowInTheSpeedsAndTheTestLastsAsLongAsAsked() {
    bench.card.slow(Part.ARITHMETIC, 0.5).slow(Part.MEMORY, 0.5).slow(Part.TO_PEER, 0.1);
    bench.length = Duration.ofSeconds(3);

    TestResult result = bench.runWithPeer().result();

    assertThat(result.seconds()).isGreaterThanOrEqualTo(3);
    assertThat(result.speeds().get(TestResult.ARITHMETIC)).isCloseTo(25e12, withinPercentage(0.01));
    assertThat(result.speeds().get(TestResult.MEMORY)).isCloseTo(1e12, withinPercentage(0.01));
    assertThat(result.speeds().get(TestResult.TO_PEER)).isCloseTo(37e9, withinPercentage(0.01));
    assertThat(bench.progress.stream().map(Progress::done).toList())
        .isSorted()
        .allMatch(done -> done >= 0 && done < 1);
  }

  @Test
  void stopEndsEvenAHungChildAndBlamesNoCard() {
    bench.card.hangs();
    bench.stop = () -> bench.progress.size() > 1 && !holders().isEmpty();

    Report report = bench.run();

    assertThat(report.result().outcome()).isEqualTo(NOT_RUN);
    assertThat(report.problems()).containsExactly("The test was stopped before its end.");
    assertThat(holders()).isEmpty();
  }

  @Test
  void aLibraryThatCannotBeLoadedBlamesNoCard() throws IOException {
    // Or the loader would go on to the machine's own.
    Files.writeString(bench.cuda.folder().resolve("libcuda.so.1"), "damaged");

    Report report = bench.run();

    assertThat(report.result().outcome()).isEqualTo(NOT_RUN);
    assertThat(report.problems()).singleElement().asString().contains("cannot be loaded");
  }

  @Test
  void aHungChildEndsWithItsParent() throws IOException {
    Process parent = parentAtWork("hangs");
    List<ProcessHandle> children = holders();
    parent.destroyForcibly();

    assertThat(children).hasSize(1);
    await().atMost(PATIENCE).until(() -> holders().isEmpty());
  }

  @Tag("long")
  @Test
  void aTestThatIsSuspendedForLongerThanItsDeadlineStillPasses() throws Exception {
    Process parent = parentAtWork();
    String child = " " + holders().get(0).pid();
    signal("kill -STOP" + child + "; sleep 1; kill -STOP " + parent.pid() + "; sleep 10");
    signal("kill -CONT " + parent.pid() + "; sleep 1; kill -CONT" + child);

    assertThat(parent.waitFor()).isZero();
    assertThat(dir.resolve("said")).content().endsWith("PASSED\n");
  }

  private static void signal(String commands) {
    assertThat(Cli.run(new ProcessBuilder("sh", "-ec", commands)).status()).isZero();
  }

  private Process parentAtWork(String... more) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(System.getProperty("java.home") + "/bin/java");
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Bench.class.getName()));
    command.add(dir.resolve("own").toString());
    command.addAll(List.of(more));
    Path said = dir.resolve("said");
    Process parent =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(said.toFile()).start();
    await().atMost(PATIENCE).until(() -> Files.readString(said).contains("arithmetic"));
    return parent;
  }

  /** The processes that have this test's library loaded. */
  private List<ProcessHandle> holders() {
    return ProcessHandle.allProcesses().filter(this::holdsLibrary).toList();
  }

  private boolean holdsLibrary(ProcessHandle process) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/maps")).contains(dir + "/");
    } catch (IOException ended) {
      return false;
    }
  }
}
