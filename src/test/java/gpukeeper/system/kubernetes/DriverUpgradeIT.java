package gpukeeper.system.kubernetes;

import static gpukeeper.grafana.Shipped.text;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.GpuCluster;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The GPU Operator's steps in a driver upgrade, and its pods, on a node with a fence. */
@Tag("long")
class DriverUpgradeIT {
  private static final String STATE = "nvidia.com/gpu-driver-upgrade-state";
  private static final String FOUND_CORDONED =
      "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable";
  private static final String DRIVER =
      """
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: driver}
      spec:
        selector: {matchLabels: {app: driver}}
        updateStrategy: {type: OnDelete}
        template:
          metadata: {labels: {app: driver}}
          spec:
            nodeSelector: {nvidia.com/gpu.deploy.driver: "true"}
            containers: [{name: main, env: [{name: VERSION, value: "%d"}], image: %s}]
      """;

  private static final String EXPORTER =
      """
      apiVersion: v1
      kind: Namespace
      metadata: {name: gpu-operator, labels: {resource.kubernetes.io/admin-access: "true"}}
      ---
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: exporter, namespace: gpu-operator}
      ---
      apiVersion: resource.k8s.io/v1
      kind: ResourceClaim
      metadata: {name: all, namespace: gpu-operator}
      spec:
        devices:
          requests:
            - name: all
              exactly: {deviceClassName: gpu.nvidia.com, allocationMode: All, adminAccess: true}
      ---
      apiVersion: v1
      kind: Pod
      metadata: {name: nvidia-dcgm-exporter-dra-x, namespace: gpu-operator}
      spec:
        serviceAccountName: exporter
        resourceClaims: [{name: all, resourceClaimName: all}]
        containers: [{name: main, image: %s, resources: {claims: [{name: all}]}}]
      """;

  private Site site;
  private GpuCluster cluster;

  private void start(Path dir, Site.Route route) {
    site = new Site(dir, route);
    cluster = site.cluster;
    site.install();
    cluster.apply(DRIVER.formatted(1, GpuCluster.PAUSE));
    state("upgrade-done");
    awaitDriverCounted();
  }

  @AfterEach
  void stop() {
    site.close();
  }

  @Test
  void theTaintGivesWayToAnUpgradeHereOrElsewhere(@TempDir Path dir) {
    start(dir, Site.Route.PLACEHOLDERS);
    PodQueue holders = PodQueue.submit(site, 8);
    holders.awaitRunning(8);
    site.loseTheCard();
    awaitTaintAlone();

    cluster.apply(
        "{apiVersion: v1, kind: Node, metadata: {name: other, labels: {%s: drain-required}}}"
            .formatted(STATE));
    site.pass();
    assertThat(isCordoned() && !site.isTainted()).isTrue();
    cluster.kubectl("delete", "node", "other");
    site.pass();
    awaitTaintAlone();

    cluster.apply(DRIVER.formatted(2, GpuCluster.PAUSE));
    site.pass();
    assertThat(site.attempt("gpukeeper-enforce", "doctor").out())
        .containsPattern("note +fence .*is cordoned in place of the taint");
    cluster.apply(DRIVER.formatted(1, GpuCluster.PAUSE));
    cluster.await(
        "the taint after a rollback",
        () -> {
          site.pass();
          return site.isTainted() && !isCordoned();
        });

    cluster.apply(DRIVER.formatted(2, GpuCluster.PAUSE));
    site.pass();
    awaitDriverCounted();
    state("pod-deletion-required");
    holders.finish();
    site.pass();
    assertThat(isCordoned()).as("while the Operator empties it").isTrue();
    assertThat(site.fences()).isEmpty();
    restartTheDriver();
    state("upgrade-done");
    site.awaitNarrowFence();
    cluster.await("the end of our cordon", () -> !isCordoned());
    site.assertItKeptToItsRightsAndItsNode();
  }

  @Test
  void noPodGetsAFencedGpuThoughTheOperatorUncordonsAsSoonAsItsDriverRuns(@TempDir Path dir) {
    start(dir, Site.Route.PLACEHOLDERS);
    site.loseTheCard();
    int version = 1;
    for (String last : List.of("validation-required", "upgrade-failed")) {
      site.awaitNarrowFence();
      cluster.apply(DRIVER.formatted(++version, GpuCluster.PAUSE));
      emptyTheNode("pod-deletion-required");
      PodQueue queue = PodQueue.submit(site, 8);
      state("pod-restart-required");
      cluster.await("the daemon to leave", () -> site.daemonPods().isEmpty());
      assertThat(site.attempt("gpukeeper-enforce", "doctor").out())
          .containsPattern("note +fence +A fence is on record.*Another's cordon");
      assertThat(site.fences()).as("beside the old driver").isEmpty();

      cluster.kubectl("delete", "pod", "-l", "app=driver");
      // A real driver runs for many seconds before it is ready.
      cluster.await("the fence to begin", () -> !site.fences().isEmpty());
      awaitDriverCounted();
      state(last);
      state("uncordon-required");
      cluster.kubectl("uncordon", "node1");
      state("upgrade-done");

      queue.awaitRunning(6);
      queue.assertItRunsOnTheOtherSix();
      queue.letGo();
      cluster.kubectl("delete", "pods", "-l", "queue");
      cluster.await("no cordon", () -> !isCordoned());
    }
    site.assertItKeptToItsRightsAndItsNode();
  }

  @Test
  void aNodeWithoutAStateGivesWayTooAndASkippedOneKeepsNoNoteOfOurCordon(@TempDir Path dir) {
    cordonForAnUpgrade(dir);
    cluster.kubectl("label", "node", "node1", "nvidia.com/gpu-driver-upgrade.skip=true");
    awaitTaintAlone();
    assertThat(cluster.object(GpuCluster.NODE).toString()).doesNotContain(FOUND_CORDONED);

    cluster.kubectl("label", "node", "node1", STATE + "-", "nvidia.com/gpu-driver-upgrade.skip-");
    site.pass();
    awaitTaintAlone();
    cluster.kubectl("annotate", "node", "node1", "nvidia.com/gpu-driver-upgrade-enabled=true");
    site.pass();
    awaitDriverCounted();
    assertThat(isCordoned()).isTrue();
    site.assertItKeptToItsRightsAndItsNode();
  }

  @Test
  void anUpgradeThatFailsWhileAPassWaitsTaintsTheNodeOnce(@TempDir Path dir)
      throws InterruptedException {
    start(dir, Site.Route.PLACEHOLDERS);
    site.loseTheCard();
    site.awaitNarrowFence();
    emptyTheNode("cordon-required");
    cluster.stopDevicePlugin();
    cluster.await(
        "the plugin's GPUs to go",
        () -> cluster.object(GpuCluster.NODE).toString().contains("\"nvidia.com/gpu\":\"0\""));
    site.pass();
    // The pass that this starts waits for the GPUs, and counts this node as upgrading.
    state("upgrade-required");
    Thread.sleep(1000);
    int before = site.writes().size();
    state("upgrade-failed");

    cluster.await("the taint", site::isTainted);
    site.pass();

    assertThat(site.writes()).hasSizeLessThan(before + 12);
    assertThat(site.isTainted()).isTrue();
  }

  @Test
  void uninstallingLeavesOurCordonToTheUpgradeThatFoundIt(@TempDir Path dir) {
    cordonForAnUpgrade(dir);
    state("pod-restart-required");

    site.helm("uninstall", "gpukeeper", "--wait");

    assertThat(isCordoned()).isTrue();
    assertThat(cluster.object(GpuCluster.NODE).toString())
        .doesNotContain("\"gpukeeper/", FOUND_CORDONED);
  }

  @Test
  void aPatternForMonitorsHidesNeitherAPlaceholderNorADevicePluginsGpu(@TempDir Path dir) {
    site = new Site(dir, Site.Route.PLACEHOLDERS);
    cluster = site.cluster;
    site.install("config.kubernetes.monitor-pods=.*");
    PodQueue.submit(site, 1).awaitRunning(1);

    site.loseTheCard();
    site.awaitNarrowFence();
    assertThat(site.fences()).hasSize(2);
    site.release();

    assertThat(site.fences()).isEmpty();
  }

  @Test
  void aCordonThatTheOperatorCountsOnStaysUntilItOrAnAdministratorIsDone(@TempDir Path dir) {
    cordonForAnUpgrade(dir).finish();
    cluster.await("the placeholders", () -> site.fences().size() == 2);
    for (String state : List.of("upgrade-required", "validation-required", "upgrade-failed")) {
      state(state);
      site.pass();
      assertThat(isCordoned()).as(state).isTrue();
    }

    cluster.kubectl("uncordon", "node1");
    site.pass();
    site.awaitNarrowFence();
    assertThat(isCordoned()).isFalse();
    assertThat(cluster.object(GpuCluster.NODE).toString()).doesNotContain("\"gpukeeper/cordoned");
  }

  @Test
  void anExporterHoldsNoGpuAndATaintEndsThoughTheDaemonIsAway(@TempDir Path dir) {
    start(dir, Site.Route.DEVICE_TAINT_RULES);
    cluster.apply(EXPORTER.formatted(GpuCluster.PAUSE));
    cluster.kubectl(
        "wait", "-n", "gpu-operator", "--for=condition=Ready", "--timeout=60s", "pods", "--all");
    PodQueue notebook = PodQueue.submit(site, 1);
    notebook.assertItShowsAsWaste();
    assertThat(site.exec("gpukeeper", "jobs")).doesNotContain("dcgm");
    notebook.finish();
    site.loseTheCard();
    site.awaitNarrowFence();

    cluster.kubectl("cordon", "node1");
    state("pod-restart-required");
    cluster.await("the daemon to leave", () -> site.daemonPods().isEmpty());
    cluster.kubectl("delete", "pod", "-n", Site.NAMESPACE, "-l", Site.ENFORCE);
    cluster.kubectl("rollout", "status", "-n", Site.NAMESPACE, "ds/gpukeeper-enforce");
    site.awaitNarrowFence();
    restartTheDriver();

    assertThat(site.events()).doesNotContain("node1 GpuNodeFailed");
  }

  @Test
  void doctorSaysThatTheValidatorHasNoGpuLeft(@TempDir Path dir) {
    start(dir, Site.Route.DEVICE_TAINT_RULES);
    state("validation-required");
    // Each takes its NVLink peer along.
    for (String gpu : List.of("0", "2", "4", "6")) {
      assertThat(site.attempt("gpukeeper-enforce", "doctor").out()).doesNotContain("validator");
      site.exec("gpukeeper", "quarantine", gpu, "--reason", "test");
    }

    cluster.await(
        "doctor's note",
        () -> site.attempt("gpukeeper-enforce", "doctor").out().contains("Operator's validator"));
  }

  /** Returns the pods that hold the cards. */
  private PodQueue cordonForAnUpgrade(Path dir) {
    start(dir, Site.Route.PLACEHOLDERS);
    cluster.apply(DRIVER.formatted(2, GpuCluster.PAUSE));
    PodQueue holders = PodQueue.submit(site, 8);
    holders.awaitRunning(8);
    site.loseTheCard();
    cluster.await("our cordon", this::isCordoned);
    cluster.kubectl("annotate", "node", "node1", FOUND_CORDONED + "=true");
    state("upgrade-required");
    return holders;
  }

  /** Under the Operator's own cordon. */
  private void emptyTheNode(String state) {
    cluster.kubectl("cordon", "node1");
    state(state);
    site.fences().forEach(fence -> site.delete(fence).text());
    cluster.await("the placeholders to go", () -> site.fences().isEmpty());
  }

  private void restartTheDriver() {
    state("pod-restart-required");
    cluster.await("the daemon to leave", () -> site.daemonPods().isEmpty());
    assertThat(site.exec("gpukeeper-enforce", "enforce")).contains("The daemon gives no verdicts");
    assertThat(site.attempt("gpukeeper-enforce", "doctor").out())
        .containsPattern(
            "BROKEN +daemon +It has stepped aside.*" + STATE + "=pod-restart-required");
    cluster.kubectl("delete", "pod", "-l", "app=driver");
    awaitDriverCounted();
    state("validation-required");
    site.awaitDaemon();
  }

  /** The Operator does nothing until this holds. */
  private void awaitDriverCounted() {
    cluster.await(
        "the driver's DaemonSet to count the node",
        () -> {
          var set = cluster.object("/apis/apps/v1/namespaces/default/daemonsets/driver");
          return !site.isTainted()
              && text(set, "status.desiredNumberScheduled").equals("1")
              && text(set, "status.numberReady").equals("1");
        });
  }

  private void awaitTaintAlone() {
    cluster.await("the taint alone", () -> site.isTainted() && !isCordoned());
  }

  private boolean isCordoned() {
    return cluster.object(GpuCluster.NODE).getAsJsonObject("spec").has("unschedulable");
  }

  private void state(String state) {
    cluster.kubectl("label", "--overwrite", "node", "node1", STATE + "=" + state);
  }
}
