package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A boot does not bring GPU 2 back. Its peer, which stays fenced, is then Slurm's GPU 3. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class GoneCardIT implements AlikeOnBothVersions {
  private static final String TOO_FEW = "gres/gpu count reported lower than configured (9 < 10)";
  private static final List<String> THE_OTHERS = List.of("0", "1", "2", "4", "5", "6", "7", "8");

  /** Under AutoDetect. */
  @Override
  public void play(DebianRoot root, Path unused) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      detectCards(site);
      node.loseGpu2();
      site.goDownBy(node::enforce);
      comeBackShort(site);

      site.configure(true, 1);
      node.enforce();
      node.assertDrainedFor("is spent: it needs a power cycle", "change gpu:rtx8000:10");
      assertThat(site.powerCycled()).isFalse();
      site.configure(true, 2);
      node.enforce();
      assertThat(site.powerCycled()).isTrue();
      node.assertDrainedFor("waiting for the power cycle");

      powerOnWithAllCards(site);
      HealIT.awaitFullService(node);
      assertThat(site.tested()).containsExactly(site.uuid(2));
      assertThat(node.slurm.reboots()).isEqualTo(1);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void afterARebootByHandTheReasonHasTheChangeThatBringsTheOthersBack(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      site.configure(false, 2);
      detectCards(site);
      node.enforce();

      node.sh("scontrol update node=node1 state=drain reason='new fans'");
      node.enforce();
      rebootByHand(site);
      assertThat(node.enforce()).contains("not ours");
      powerOnWithAllCards(site);
      node.awaitFenced(0);
      node.await("a valid node", () -> !node.flags().contains("INVALID_REG"));
      assertThat(node.enforce()).doesNotContain("state=resume");
      assertThat(node.reason()).startsWith(TOO_FEW);
      node.sh("scontrol update node=node1 state=resume");
      node.enforce();

      rebootByHand(site);
      node.enforce();
      node.assertDrainedFor("GPU", "Slurm counts too few GPUs");
      Matcher change = Pattern.compile("change (\\S+) to (\\S+) in").matcher(node.reason());
      assertThat(change.find()).isTrue();
      node.reconfigure(text -> text.replace(change.group(1), change.group(2)));
      assertTheOthersWork(node, "3");
    }
  }

  /** Slurm takes no second reboot of a node that it has refused since the first. */
  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void theLadderStartsOnANodeThatSlurmWillNotReboot(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      detectCards(site);
      node.enforce();
      rebootByHand(site);
      site.goDownBy(() -> assertThat(node.enforce()).contains("run: sh -c /rig/slurm/fake-reboot"));
      assertThat(node.enforce()).contains("rebooting").doesNotContain("fake-reboot");
      site.boot(true);
      site.awaitSlurmd();
      HealIT.awaitFullService(node);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void withFileLinesTheLadderGoesOnWithoutSlurmdAndTheOthersReturn(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      node.loseGpu2();
      site.goDownBy(node::enforce);
      site.boot(false);
      node.slurm.stayDown(false);
      node.await(
          "slurmd's death",
          () -> node.slurm.log("slurmd.log").contains("can't stat gres.conf file /dev/nvidia9"));
      node.awaitFenced(2);
      node.enforce();
      assertThat(site.powerCycled()).isTrue();

      site.boot(false);
      node.awaitFenced(2);
      assertThat(node.enforce()).contains("mknod --mode=666 /dev/nvidia9 c 60 9");
      assertThat(node.enforce()).doesNotContain("run: ");
      node.assertDrainedFor("still gone after a power cycle", "start slurmd");
      node.sh("slurmd -b");
      assertTheOthersWork(node, "3", "9");
      assertThat(site.powerCycled()).isFalse();

      node.sh("scontrol update node=node1 state=drain reason='gpukeeper: for a new card'");
      node.sh("scancel --user=root");
      node.awaitNoJobs();
      node.slurm.stopDaemon("slurmd");
      site.boot(true);
      node.passUntil("the card's test", () -> !site.tested().isEmpty());
      node.assertDrainedFor("for a new card");
      node.sh("slurmd -b");
      HealIT.awaitFullService(node);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void withBothTheReasonNamesTheCommandThatPrintsTheLines(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      site.configure(false, 2);
      node.slurm.edit("gres.conf", text -> "AutoDetect=nvidia\n" + text);
      node.slurm.stopDaemon("slurmd");
      site.boot(false);
      node.awaitFenced(2);
      node.gpukeeper("release", site.uuid(4)).text();
      node.enforce();
      node.assertDrainedFor("slurmd is down");

      String command = node.reason().split("`", -1)[1];
      String printed = node.gpukeeper(command.replaceFirst("gpukeeper ", "").split(" ")).text();
      node.slurm.write("/etc/slurm/gres.conf", SetupAndDoctorIT.linesFor("gres.conf", printed));
      String gres =
          SetupAndDoctorIT.linesFor("slurm.conf", printed).split("NodeName=node1 |\n", -1)[2];
      node.slurm.edit("slurm.conf", text -> text.replace("Gres=gpu:rtx8000:10", gres));
      node.slurm.stopDaemon("slurmctld");
      node.sh("slurmctld; slurmd -b");
      node.passUntil("the resume", () -> node.flags().equals("State=IDLE"));
      assertThat(node.sh("srun --gres=gpu:9 printenv SLURM_STEP_GPUS"))
          .isEqualTo("0,1,2,3,4,5,6,7,8");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void aForgottenCardsIndexStaysHeldUntilGresConfChanges(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      site.configure(false, 2);
      node.slurm.stopDaemon("slurmd");
      site.boot(false);
      node.awaitFenced(2);
      node.enforce();
      node.sh("slurmd -b");
      assertTheOthersWork(node, "3", "9");

      node.gpukeeper("forget", site.uuid(2)).text();
      node.awaitFenced(0);
      node.passUntil("the peer's return", () -> node.placeholders().equals(List.of("9")));
      assertThat(node.enforce()).contains("gres.conf lists /dev/nvidia9 without a card");
      assertThat(node.sh("scontrol show node")).contains("1 of 10 GPUs are held");

      node.awaitNoJobs();
      node.sh("scontrol update node=node1 state=drain reason='gpukeeper: for a boot'");
      node.sh("scancel --user=root");
      node.awaitNoJobs();
      node.slurm.stopDaemon("slurmd");
      site.boot(false);
      node.awaitFenced(0);
      assertThat(node.enforce()).contains("mknod --mode=666 /dev/nvidia9");
      node.assertDrainedFor("without a card", "start slurmd");
      node.sh("slurmd -b");
      node.passUntil("the fence", () -> node.placeholders().equals(List.of("9")));
      node.assertInService();

      node.slurm.write("/etc/slurm/gres.conf", "Name=gpu Type=rtx8000 File=/dev/nvidia[0-8]\n");
      node.reconfigure(text -> text.replace("rtx8000:10", "rtx8000:9"));
      HealIT.awaitFullService(node);
      assertThat(node.enforce()).contains("No GPU of node1 needs a fence");
    }
  }

  private static void detectCards(HealingNode site) {
    site.showCards(true);
    site.node.slurm.write("/etc/slurm/gres.conf", "AutoDetect=nvidia\n");
    site.node.reconfigure(text -> text);
  }

  private static void rebootByHand(HealingNode site) {
    TenGpuNode node = site.node;
    site.goDownBy(() -> node.sh("scontrol reboot node1"));
    comeBackShort(site);
  }

  private static void comeBackShort(HealingNode site) {
    TenGpuNode node = site.node;
    site.boot(false);
    node.slurm.stayDown(false);
    node.await("Slurm's reason", () -> node.reason().equals(TOO_FEW));
    assertThat(node.flags()).contains("INVALID_REG");
    node.awaitFenced(2);
  }

  private static void powerOnWithAllCards(HealingNode site) {
    site.node.slurm.stopDaemon("slurmd");
    site.boot(true);
    site.node.sh("slurmd -b");
  }

  private static void assertTheOthersWork(TenGpuNode node, String... held) {
    node.queue(20, 0);
    node.passUntil(
        "the fence",
        () -> node.placeholders().equals(List.of(held)) && !node.flags().contains("DRAIN"));
    assertThat(node.landings(20)).isSubsetOf(THE_OTHERS);
  }
}
