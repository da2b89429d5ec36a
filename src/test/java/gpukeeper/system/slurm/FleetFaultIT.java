package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.BrakeIT.brake;
import static gpukeeper.system.slurm.BrakeIT.names;
import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.Health;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.SlurmCluster;
import gpukeeper.system.rig.SlurmNodes;
import gpukeeper.testing.Folders;
import gpukeeper.util.Shell;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Twenty nodes, each with a daemon and the real {@code enforce}, get Xid 119 at once. */
@Tag("long")
class FleetFaultIT {
  private static final Duration PATIENCE = Duration.ofMinutes(4);
  private static final String YAML =
      """
      enforce: {scheduler: slurm}
      slurm: {heal: true, patience: 2m}
      test: {command: 'true'}
      reset: {deadline: 5m}
      """;

  private final List<BrakedNode> nodes = new ArrayList<>();

  @Test
  void halfAreFencedAndTwoAreResetAtATime() {
    // Healing wants a state folder on a disk, which /tmp need not be.
    Path dir = io(() -> Files.createTempDirectory(Path.of("/var/tmp"), "gpukeeper-brake"));
    try (SlurmCluster slurm =
        SlurmNodes.start(DebianRoot.TRIXIE, 20, SlurmCluster::addDatabase, dir)) {
      for (String name : SlurmNodes.names(20)) {
        nodes.add(new BrakedNode(dir, name, YAML));
        nodes.get(nodes.size() - 1).daemon.awaitOk("/readyz");
      }
      play(slurm);
    } finally {
      nodes.forEach(BrakedNode::close);
      Folders.delete(dir);
    }
  }

  private void play(SlurmCluster slurm) {
    nodes.forEach(node -> node.nvml.gpu(0).raisesXid(119));
    slurm.await("the faults", PATIENCE, () -> those(node -> node.card().fenced()).size() == 20);
    slurm.await(
        "the limits to be reached",
        PATIENCE,
        () -> {
          enforceAtOnce(slurm, nodes, "--fence-only");
          assertThat(held(slurm)).hasSizeBetween(1, 10);
          assertThat(names(brake(slurm), "turns")).hasSizeLessThanOrEqualTo(2);
          return held(slurm).size() == 10 && names(brake(slurm), "turns").size() == 2;
        });
    List<String> fenced = held(slurm);
    assertThat(names(brake(slurm), "fenced_by_rule")).hasSameElementsAs(fenced);
    assertThat(those(node -> node.card().fenced())).hasSameElementsAs(fenced);
    assertThat(those(node -> node.report().withholdsFences())).hasSize(10);
    assertThat(those(node -> node.card().health() == Health.FAILED)).hasSize(20);

    List<BrakedNode> first = named(names(brake(slurm), "turns"));
    slurm.run("gpukeeper", "fleet", "pause", "--scheduler=slurm").text();
    assertThat(enforceAtOnce(slurm, first)).contains("the fleet is paused");
    assertThat(wereReset()).isEmpty();
    slurm.run("gpukeeper", "fleet", "resume", "--scheduler=slurm").text();

    // A reset that has begun lasts until all other nodes have had their try.
    nodes.forEach(
        node ->
            node.smi.beforeReset(
                "touch /tmp/resets-" + node.name + "; until [ -e /tmp/go ]; do sleep 0.5; done"));
    String script = script(named(fenced), "");
    slurm
        .run("setsid", "-f", "bash", "-c", "exec &>/tmp/wave; " + script + "touch /tmp/over")
        .text();
    slurm.await(
        "eight passes to end",
        PATIENCE,
        () -> slurm.run("grep", "-c", "^ended", "/tmp/wave").out().strip().equals("8"));
    slurm.await("two resets", PATIENCE, () -> resetsBegun(slurm) >= 2);
    assertThat(resetsBegun(slurm)).isEqualTo(2);
    assertThat(names(brake(slurm), "turns")).hasSize(2);
    slurm.run("touch", "/tmp/go").text();
    slurm.await("their end", PATIENCE, () -> slurm.run("test", "-e", "/tmp/over").status() == 0);
    assertThat(those(node -> node.card().health() == Health.HEALTHY && !node.card().fenced()))
        .hasSize(2)
        .isEqualTo(wereReset());

    List<BrakedNode> withheld = named(those(node -> node.report().withholdsFences()));
    slurm.await(
        "the room to be taken",
        PATIENCE,
        () -> {
          enforceAtOnce(slurm, withheld, "--fence-only");
          assertThat(held(slurm)).hasSizeLessThanOrEqualTo(10);
          return held(slurm).size() == 10;
        });
    assertThat(those(node -> node.report().withholdsFences())).hasSize(8);
    assertThat(slurm.log("slurmdbd.log")).doesNotContainPattern("(?i)error.*res(er)?v");
  }

  private static long resetsBegun(SlurmCluster slurm) {
    return slurm.run("ls", "/tmp").lines().stream().filter(it -> it.startsWith("resets-")).count();
  }

  private List<String> wereReset() {
    return those(node -> !node.smi.resets().isEmpty());
  }

  /** The nodes on which a placeholder runs. */
  private static List<String> held(SlurmCluster slurm) {
    return slurm.run("squeue", "--all", "-h", "-t", "running", "-o", "%N").lines().stream()
        .distinct()
        .toList();
  }

  private static String enforceAtOnce(SlurmCluster slurm, List<BrakedNode> some, String... flags) {
    String said =
        slurm.run("bash", "-c", "exec 2>&1; " + script(some, String.join(" ", flags))).text();
    assertThat(said.lines().filter("ended 0"::equals)).as(said).hasSameSizeAs(some);
    return said;
  }

  private static String script(List<BrakedNode> some, String flags) {
    return some.stream()
        .map(node -> Shell.line(List.of(node.command("enforce"))))
        .map(line -> "{ " + line + " " + flags + "; echo ended $?; } & ")
        .collect(Collectors.joining("", "", "wait; "));
  }

  private List<BrakedNode> named(List<String> names) {
    return nodes.stream().filter(node -> names.contains(node.name)).toList();
  }

  private List<String> those(Predicate<BrakedNode> test) {
    return nodes.stream().filter(test).map(node -> node.name).toList();
  }
}
