package gpukeeper.system.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.GpuCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** The fence of one lost card, beside the others who act on a node. */
@Tag("long")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FenceAmongOthersIT {
  private static final String DAEMON_SET =
      """
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: %1$s}
      spec:
        selector: {matchLabels: {app: %1$s}}
        template:
          metadata: {labels: {app: %1$s}}
          spec:
            nodeSelector: {%2$s: "true"}
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            volumes: [{name: v, hostPath: {path: %3$s}}]
            containers: [{name: main, image: %4$s}]
      """;

  private static Site site;
  private static GpuCluster cluster;

  @BeforeAll
  static void start(@TempDir Path dir) {
    site = new Site(dir, Site.Route.PLACEHOLDERS);
    cluster = site.cluster;
    site.install();
  }

  @AfterAll
  static void stop() {
    site.close();
  }

  @Test
  @Order(1)
  void theOperatorsDriverGetsOntoATaintedNodeAndNoOtherPodDoes() {
    PodQueue holders = PodQueue.submit(site, 8);
    holders.awaitRunning(8);
    site.loseTheCard();
    cluster.await("the taint", site::isTainted);
    cluster.kubectl("delete", "pod", holders.holderOf(site.otherSix().get(0)));
    PodQueue queue = PodQueue.submit(site, 2);

    startDaemonSet("nvidia-driver", "nvidia.com/gpu.deploy.driver", "/run");
    site.pass();
    awaitPodOf("nvidia-driver");
    cluster.await("the taint in place of the cordon", () -> site.isTainted() && !isCordoned());
    cluster.kubectl("delete", "pod", "-l", "app=nvidia-driver");
    awaitPodOf("nvidia-driver");
    cluster.await("the taint in place of the cordon", () -> site.isTainted() && !isCordoned());

    assertThat(queue.pods("spec.nodeName=node1")).isEmpty();
    cluster.kubectl("delete", "daemonset", "nvidia-driver");
    cluster.kubectl("delete", "pods", "--all");
    site.awaitNarrowFence();
  }

  @Test
  @Order(2)
  void placeholdersMeetTheRestrictedPodSecurityStandard() {
    String label = "pod-security.kubernetes.io/enforce=restricted";
    String warnings =
        cluster
            .run("kubectl", "label", "--dry-run=server", "--overwrite", "ns", Site.NAMESPACE, label)
            .err();
    assertThat(warnings).contains("gpukeeper-enforce").doesNotContain("gpukeeper-fence");
  }

  @Test
  @Order(3)
  void aDrainEndsAndSomeoneElsesCordonAndTaintStay() {
    cluster.kubectl("taint", "node", "node1", "theirs=yes:PreferNoSchedule");
    cluster.kubectl("drain", "node1", "--ignore-daemonsets", "--timeout=60s");
    site.pass();
    assertThat(site.fences()).isEmpty();
    assertThat(isCordoned()).isTrue();
    assertThat(site.isTainted()).isTrue();

    cluster.kubectl("uncordon", "node1");
    site.awaitNarrowFence();
    assertThat(cluster.taints()).containsExactly("theirs");
  }

  @Test
  @Order(4)
  void aPluginsPodGetsOntoANodeThatOffersNoGpuAndBringsTheTaintBack() {
    cluster.stopDevicePlugin();
    cluster.await("the taint", site::isTainted);
    startDaemonSet("nvidia-plugin", "nvidia.com/gpu.present", "/var/lib/kubelet/device-plugins");
    cluster.await("the taint to go", Duration.ofMinutes(3), () -> hasPod("nvidia-plugin"));
    cluster.await("the taint", site::isTainted);

    cluster.startDevicePlugin();
    site.awaitNarrowFence();
  }

  /** A lost card no longer tells the UUIDs of its instances. */
  @Test
  @Order(5)
  void everyShareOfThePeerAndEveryInstanceOfTheLostCardIsHeld() {
    List<String> shares =
        Stream.of(site.otherSix().get(0), site.pair().get(1))
            .flatMap(uuid -> Stream.of(uuid + "::0", uuid + "::1"))
            .toList();
    cluster.stopDevicePlugin();
    cluster.await("the taint", site::isTainted);
    cluster.startDevicePlugin(
        Map.of("nvidia.com/gpu", shares, "nvidia.com/mig-3g.40gb", List.of("MIG-a", "MIG-b")));
    cluster.await("the fence to narrow", () -> !site.isTainted());

    assertThat(site.fences()).hasSize(4);
    PodQueue queue = PodQueue.submit(site, 6);
    queue.awaitRunning(2);
    queue.finish();
    assertThat(queue.given()).hasSize(6).allMatch(id -> id.startsWith(site.otherSix().get(0)));
    site.assertItKeptToItsRightsAndItsNode();
  }

  private static void startDaemonSet(String name, String label, String folder) {
    cluster.apply(DAEMON_SET.formatted(name, label, folder, GpuCluster.PAUSE));
  }

  private static void awaitPodOf(String app) {
    cluster.await("a pod of " + app, () -> hasPod(app));
  }

  private static boolean hasPod(String app) {
    String query = "?fieldSelector=spec.nodeName=node1&labelSelector=app=" + app;
    return !cluster.items("/api/v1/namespaces/default/pods" + query).isEmpty();
  }

  private static boolean isCordoned() {
    return cluster.object(GpuCluster.NODE).getAsJsonObject("spec").has("unschedulable");
  }
}
