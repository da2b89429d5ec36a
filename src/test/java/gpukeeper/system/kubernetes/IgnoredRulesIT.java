package gpukeeper.system.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.GpuCluster;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("long")
class IgnoredRulesIT {
  private static final String GATE = "/etc/kubernetes/device-taints";
  private static final String OURS =
      "/api/v1/namespaces/gpukeeper/pods?labelSelector=gpukeeper/fence";

  /** From an earlier node of this name. */
  private static final String LEFTOVER =
      """
      apiVersion: resource.k8s.io/v1alpha3
      kind: DeviceTaintRule
      metadata: {name: gpukeeper-fence-old, labels: {gpukeeper/fence: node1}}
      spec:
        deviceSelector: {driver: gpu.nvidia.com, pool: node1, device: gpu-0}
        taint: {key: gpukeeper/gpu-fault, effect: NoSchedule}
      """;

  @Test
  void theTaintStaysUntilTheSchedulerObeysTheRules(@TempDir Path dir) {
    try (Site site = new Site(dir, Site.Route.DEVICE_TAINT_RULES)) {
      GpuCluster cluster = site.cluster;
      cluster.apply(LEFTOVER);
      site.install();
      assertThat(site.fences()).isEmpty();
      cluster.run("rm", GATE).text();
      restartScheduler(cluster);

      site.loseTheCard();
      String bound = OURS + "&fieldSelector=spec.nodeName=node1";
      cluster.await("the canary to get past the rule", () -> !cluster.items(bound).isEmpty());
      assertThat(site.exec("gpukeeper-enforce", "enforce", "--scheduler", "kubernetes"))
          .contains("is tainted: the scheduler ignores DeviceTaintRules");
      assertThat(site.isTainted()).isTrue();

      cluster.write(GATE, "");
      restartScheduler(cluster);
      cluster.kubectl("delete", "pods", "-n", Site.NAMESPACE, "-l", "gpukeeper/fence");
      site.awaitNarrowFence();
      PodQueue.submit(site, 12).assertItRunsOnTheOtherSix();
      assertThat(cluster.items(OURS)).isEmpty();
      assertThat(cluster.items("/apis/resource.k8s.io/v1/namespaces/gpukeeper/resourceclaims"))
          .isEmpty();
      site.assertItKeptToItsRightsAndItsNode();
    }
  }

  private static void restartScheduler(GpuCluster cluster) {
    for (String action : List.of("stop", "start")) {
      cluster.run("/rig/kubernetes/service.sh", action, "kube-scheduler").text();
    }
  }
}
