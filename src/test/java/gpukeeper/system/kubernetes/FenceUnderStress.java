package gpukeeper.system.kubernetes;

import static gpukeeper.grafana.Shipped.text;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.Kubernetes.Request;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** What the fence must withstand by either route. Each test begins with eight sound, free GPUs. */
@Tag("long")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class FenceUnderStress {
  Site site;

  abstract Site.Route route();

  @BeforeAll
  void start(@TempDir Path dir) {
    site = new Site(dir, route());
    site.install();
  }

  @AfterAll
  void stop() {
    site.close();
  }

  @AfterEach
  void mend() {
    site.cluster.kubectl("delete", "pods", "--all");
    if (!site.daemonPods().isEmpty()) {
      site.release();
    }
  }

  /** Six pods run, and 44 wait for the two cards that the fence keeps from them. */
  PodQueue fullQueueAtTheFence() {
    site.loseTheCard();
    site.awaitNarrowFence();
    PodQueue queue = PodQueue.submit(site, 50);
    queue.awaitRunning(6);
    return queue;
  }

  @Test
  void podsHoldThePairAtTheFaultAndFiftyWait() {
    PodQueue holders = PodQueue.submit(site, 8);
    holders.awaitRunning(8);
    holders.assertItShowsAsWaste();
    PodQueue queue = PodQueue.submit(site, 50);

    site.loseTheCard();
    String told = holders.holderOf(site.pair().get(0)) + " GpuFailed";
    site.cluster.await("an Event on the pod", () -> site.events().contains(told));
    assertThat(site.events()).filteredOn(it -> it.startsWith(holders.name)).containsExactly(told);
    assertThat(holders.pods("status.phase=Running")).hasSize(8);

    queue.letGo();
    holders.finish();
    queue.assertItRunsOnTheOtherSix();
    site.release();
    site.assertEveryGpuIsGiven();
  }

  @Test
  void theFaultComesWhileTheQueueMoves() {
    PodQueue queue = PodQueue.submit(site, 74);
    queue.awaitRunning(8);
    site.loseTheCard();
    queue.letGo();
    site.cluster.await("the node to shut", () -> site.isTainted() || site.fences().size() == 2);
    List<String> tooEarly = queue.pods("spec.nodeName=node1");

    queue.finish();
    assertThat(queue.givenExceptTo(tooEarly)).hasSameElementsAs(site.otherSix());
  }

  @Test
  void theKubeletRestarts() {
    PodQueue queue = fullQueueAtTheFence();
    site.cluster.restartKubelet();
    site.awaitGpusOffered();
    queue.assertItRunsOnTheOtherSix();
  }

  @Test
  void theFaultComesWhileTheKubeletIsDown() {
    PodQueue queue;
    site.cluster.stopKubelet();
    try {
      site.loseTheCard();
      site.cluster.await("the fault to show", () -> site.condition().equals("False"));
      queue = PodQueue.submit(site, 50);
    } finally {
      site.cluster.startKubelet();
    }
    queue.assertItRunsOnTheOtherSix();
  }

  @Test
  void enforceIsKilledAndThenReplaced() {
    PodQueue queue = fullQueueAtTheFence();
    List<String> fences = site.awaitNarrowFence();
    String container = text(site.enforcePods().get(0), "status.containerStatuses.0.containerID");
    String id = container.replace("containerd://", "");
    site.cluster.run("ctr", "-n", "k8s.io", "task", "kill", "--signal", "SIGKILL", id).text();
    site.cluster.await(
        "its container to restart",
        () ->
            text(site.enforcePods().get(0), "status.containerStatuses.0.restartCount").equals("1"));
    queue.letGo();
    String pod = text(site.enforcePods().get(0), "metadata.name");
    site.cluster.kubectl("delete", "pod", "-n", Site.NAMESPACE, pod);

    queue.assertItRunsOnTheOtherSix();
    assertThat(site.awaitNarrowFence()).isEqualTo(fences);
  }

  @Test
  void whileTheApiServerIsDownTheDaemonGoesOnAndEnforceCatchesUpAfter() {
    String daemon = site.awaitDaemon();
    String process = site.daemonProcess();
    site.cluster.stopApiServer();
    try {
      site.loseTheCard();
      site.cluster.await("the daemon to see it", () -> site.reportsTheFault(daemon));
      assertThat(site.fetch(daemon + "/metrics")).contains(site.otherSix());
    } finally {
      site.cluster.startApiServer();
    }
    site.awaitNarrowFence();
    PodQueue.submit(site, 50).assertItRunsOnTheOtherSix();
    assertThat(site.condition()).isEqualTo("False");
    assertThat(site.daemonProcess()).isEqualTo(process);
  }

  @Test
  @Order(1) // an API server that is starting refuses everyone for a moment
  void itWritesNothingForMinutesOnEnd() {
    site.loseTheCard();
    site.awaitNarrowFence();
    site.pass();
    List<Request> before = site.writes();
    Awaitility.await()
        .dontCatchUncaughtExceptions()
        .pollInterval(Duration.ofSeconds(5))
        .during(Duration.ofSeconds(130))
        .atMost(Duration.ofMinutes(3))
        .untilAsserted(() -> assertThat(site.writes()).isEqualTo(before));
    site.assertItKeptToItsRightsAndItsNode();
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void uninstallingLeavesNoFenceThoughPodsHoldThePair() {
    PodQueue holders = PodQueue.submit(site, 8);
    holders.awaitRunning(8);
    site.loseTheCard();
    site.cluster.await("the fault to show", () -> site.condition().equals("False"));
    site.assertUninstallLeavesNoFence();
    holders.finish();
    site.assertEveryGpuIsGiven();
  }
}
