package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.system.rig.SlurmCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** What {@code setup slurm} prints works, and {@code doctor} names each way to break it. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class SetupAndDoctorIT {
  private static final String CONFINED = "/rig/slurm/confined-slurmd.sh";

  @Test
  void onSlurm24(@TempDir Path dir) {
    fromABareClusterToAPermanentFence(DebianRoot.TRIXIE, dir);
  }

  @Test
  @Tag("long")
  void onSlurm26(@TempDir Path dir) {
    fromABareClusterToAPermanentFence(DebianRoot.FORKY, dir);
  }

  private void fromABareClusterToAPermanentFence(DebianRoot root, Path dir) {
    try (TenGpuNode node = new TenGpuNode(root, dir, cards -> {}, SetupAndDoctorIT::bare)) {
      node.gpukeeper("quarantine", "2", "--reason=falls off the bus").text();
      node.awaitFenced(2);
      assertThat(broken(node))
          .satisfiesExactly(
              step -> assertThat(step).contains("slurm-partition", "in no partition gpukeeper"),
              step -> assertThat(step).contains("slurm-fence", "not in place"),
              step -> assertThat(step).contains("slurm-hooks", "prolog"),
              step -> assertThat(step).contains("slurm-hooks", "epilog"));

      String printed = node.gpukeeper("setup", "slurm").text();
      node.slurm.write(
          "/etc/slurm/gpukeeper.conf", printed.replace("#HealthCheck", "HealthCheck") + "\n");
      node.slurm.edit("slurm.conf", text -> text + "Include gpukeeper.conf\n");
      assertThat(broken(node)).last().asString().contains("has not loaded them");
      restart(node);
      node.await("the health check's fence", () -> node.placeholders().equals(List.of("2", "4")));
      assertThat(broken(node)).isEmpty();
      node.slurm.edit("gpukeeper.conf", text -> text.replace("#gpukeeper-run-dir", "#off"));
      assertThat(broken(node)).singleElement().asString().contains("look in /run/gpukeeper");
      node.slurm.edit("gpukeeper.conf", text -> text.replace("#off", "#gpukeeper-run-dir"));

      anUnsafePartitionAndAWrongCount(node);
      theCommentedOutGresConf(node);
      thePermanentFence(node, printed);
    }
  }

  private static void bare(SlurmCluster slurm) {
    slurm.edit("slurm.conf", text -> text.replaceAll("PartitionName=gpukeeper.*", ""));
  }

  private static void anUnsafePartitionAndAWrongCount(TenGpuNode node) {
    node.sh("scancel --user=root");
    node.sh("scontrol update partition=gpukeeper rootonly=no maxtime=60 oversubscribe=exclusive");
    node.slurm.write("/etc/slurm/gres.conf", "Name=gpu Type=rtx8000 File=/dev/nvidia[0-8]\n");
    assertThat(String.join("\n", broken(node)))
        .contains("slurm.conf gives the node 10 GPUs, and gres.conf lists 9")
        .contains("MaxTime=01:00:00", "is exclusive", "Any user can jump the queue");

    node.slurm.stopDaemon("slurmctld");
    assertThat(broken(node)).singleElement().asString().contains("controller does not answer");
  }

  private static void theCommentedOutGresConf(TenGpuNode node) {
    StringBuilder lines = new StringBuilder();
    for (int minor = 0; minor < 10; minor++) {
      lines.append(minor == 2 || minor == 4 ? "#" : "");
      lines.append("Name=gpu Type=rtx8000 File=/dev/nvidia").append(minor).append('\n');
    }
    node.slurm.write("/etc/slurm/gres.conf", lines.toString());
    node.slurm.edit("slurm.conf", text -> text.replace("rtx8000:10", "rtx8000:8"));
    node.slurm.edit(
        "gpukeeper.conf", text -> text.replaceAll("(?m)^(HealthCheck|Prolog|Epilog)", "#off $1"));
    node.slurm.stopDaemon("slurmd");
    node.sh("slurmctld -c; slurmd");
    node.await("an idle node", () -> node.slurm.nodeState().equals("idle"));

    assertThat(node.sh("srun --gres=gpu:8 printenv CUDA_VISIBLE_DEVICES"))
        .as("the fault itself")
        .isEqualTo("0,1,2,3,4,5,6,7");
    node.slurm.edit("gpukeeper.conf", text -> text.replaceAll("#off (Prolog|Epilog)", "$1"));
    assertThat(broken(node).get(0)).contains("comments out GPU 2", "GPU 4", "land there anyway");
    node.enforce();
    node.assertDrainedFor("left out of gres.conf");
  }

  private static void thePermanentFence(TenGpuNode node, String printedBefore) {
    String printed = node.gpukeeper("setup", "slurm", "--exclude=2,4").text();
    assertThat(linesFor("gres.conf", printed)).isEqualTo(linesFor("gres.conf", printedBefore));
    List<String> slurmConf = linesFor("slurm.conf", printed).lines().toList();
    node.slurm.write("/etc/slurm/gres.conf", linesFor("gres.conf", printed));
    node.slurm.edit(
        "slurm.conf",
        text ->
            text.replace("GresTypes=gpu", slurmConf.get(0))
                .replace("Gres=gpu:rtx8000:8", slurmConf.get(1).replace("NodeName=node1 ", "")));
    assertThat(broken(node)).first().asString().contains("nothing denies them");

    node.slurm.edit("slurm.conf", text -> text + slurmConf.get(2) + "\n");
    node.slurm.write(
        "/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n" + linesFor("cgroup.conf", printed));
    node.slurm.stopDaemon("slurmd");
    node.slurm.stopDaemon("slurmctld");
    node.slurm.startDaemon("slurmctld");
    String group = "gpukeeper-test-" + UUID.randomUUID();
    try {
      node.slurm.run(CONFINED, "start", group).text();
      node.awaitCalm();
      node.enforce();
      node.assertInService();
      assertThat(node.placeholders()).isEmpty();
      // No driver stands behind these files, so one that is not denied fails in another way.
      Outcome job =
          node.slurm.runAs("alice", "srun", "--gres=gpu:8", "sh", "-c", "cat /dev/nvidia?");
      assertThat(job.err().lines().filter(line -> line.contains("not permitted")))
          .containsExactly(
              "cat: /dev/nvidia2: Operation not permitted",
              "cat: /dev/nvidia4: Operation not permitted");
      assertThat(broken(node)).isEmpty();
    } finally {
      node.slurm.run(CONFINED, "stop", group).text();
    }
  }

  private static void restart(TenGpuNode node) {
    node.slurm.stopDaemon("slurmd");
    node.slurm.stopDaemon("slurmctld");
    node.slurm.startDaemon("slurmctld");
    node.sh("slurmd");
  }

  static String linesFor(String file, String printed) {
    String mark = "#" + file + ": ";
    return printed
        .lines()
        .filter(line -> line.startsWith(mark))
        .map(line -> line.substring(mark.length()) + "\n")
        .reduce("", String::concat);
  }

  private static List<String> broken(TenGpuNode node) {
    Outcome doctor = node.gpukeeper("doctor", "--scheduler=slurm", "--json");
    JsonObject answer = JsonParser.parseString(doctor.out()).getAsJsonObject();
    List<String> broken =
        answer.getAsJsonArray("steps").asList().stream()
            .map(Object::toString)
            .filter(step -> step.contains("\"state\":\"broken\""))
            .toList();
    assertThat(doctor.status()).as(doctor.out()).isEqualTo(broken.isEmpty() ? 0 : 1);
    return broken;
  }
}
