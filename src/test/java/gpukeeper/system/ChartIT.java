package gpukeeper.system;

import static gpukeeper.grafana.Shipped.at;
import static gpukeeper.grafana.Shipped.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.gson.JsonObject;
import gpukeeper.system.rig.GpuCluster;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The daemon's pod, as it really runs on a node. */
@Tag("long")
class ChartIT {
  private static final String DEPLOY = "nvidia.com/gpu.deploy.";
  private static final String DAEMON_PID = "$(pgrep -u 19400 -f 'gpukeeper.jar run')";
  private static final String READING = "gpukeeper_power_watts{";
  private static final String NO_DRIVER = "gpukeeper_node_fault{code=\"driver\"";

  /** What every version of the driver manager and of the MIG manager pauses. */
  private static final List<String> MIG_CLIENTS =
      List.of("device-plugin", "gpu-feature-discovery", "dcgm-exporter", "dcgm");

  private static final List<String> DRIVER_CLIENTS =
      Stream.concat(MIG_CLIENTS.stream(), Stream.of("operator-validator", "container-toolkit"))
          .toList();

  private StandIn nvml;
  private GpuCluster cluster;

  @BeforeEach
  void start(@TempDir Path dir) {
    nvml = StandIn.withGpus(dir, 2);
    cluster = GpuCluster.start(nvml, false);
  }

  @AfterEach
  void stop() {
    cluster.close();
  }

  @Test
  void aFlipOfTheOperatorsLabelsRemovesThePodAndFlippingBackRestoresItWithItsLedger() {
    cluster.kubectl("label", "node", "node1", DEPLOY + "client-");
    install();
    awaitMetrics(READING);
    inPod("gpukeeper quarantine 1 --reason 'before the flips'");

    flip(DRIVER_CLIENTS, "paused-for-driver-upgrade");
    flip(MIG_CLIENTS, "paused-for-mig-change");

    // The Operator's DRA stack has labels of its own.
    DRIVER_CLIENTS.forEach(name -> cluster.kubectl("label", "node", "node1", DEPLOY + name + "-"));
    flip(List.of("dra-validator"), "paused-for-driver-upgrade");

    label(List.of("client"), "true");
    install("gpuOperator.clientLabel=true");
    assertThat(at(pods().get(0), "spec.nodeSelector").toString()).contains(DEPLOY + "client");
    flip(List.of("client"), "paused-for-driver-upgrade");
    assertThat(inPod("gpukeeper history 1")).contains("before the flips");
  }

  @Test
  void itStaysAwayUntilTheOperatorsNewDriverIsReadyOrHasFailed() {
    install();
    for (String end : List.of("validation-required", "upgrade-failed")) {
      upgradeState("drain-required");
      awaitMetrics(READING);
      upgradeState("pod-restart-required");
      cluster.await("the pod to go", () -> pods().isEmpty());
      label(DRIVER_CLIENTS, "paused-for-driver-upgrade");
      label(DRIVER_CLIENTS, "true");
      await()
          .dontCatchUncaughtExceptions()
          .during(Duration.ofSeconds(3))
          .atMost(Duration.ofMinutes(1))
          .until(() -> pods().isEmpty());
      upgradeState(end);
      awaitMetrics(READING);
    }
  }

  @Test
  void itStartsWithoutADriverAndFollowsTheOperatorsWithoutHoldingItsMount() {
    onNode("mv /usr/lib/*/libnvidia-ml.so.1 /root/");
    install();
    awaitMetrics(NO_DRIVER);

    onNode(
        """
        mount --mkdir -t tmpfs driver /run/nvidia/driver
        cd /run/nvidia/driver
        echo secret >token
        install -D /root/libnvidia-ml.so.1 usr/lib64/libnvidia-ml.so.580.82.07
        ln -s libnvidia-ml.so.580.82.07 usr/lib64/libnvidia-ml.so.1
        touch usr/lib64/libcuda.so.1 usr/lib64/libc.so.6
        install -D /bin/true usr/bin/nvidia-smi
        """);
    awaitMetrics(READING);
    assertThat(metrics()).doesNotContain(NO_DRIVER);
    assertThat(inPod("nvidia-smi && ls $LD_LIBRARY_PATH").lines())
        .containsExactly("libcuda.so.1", "libnvidia-ml.so.1", "libnvidia-ml.so.580.82.07");

    String find = "find /usr/local/nvidia/host/0* -name token";
    assertThat(inPod(find)).endsWith("/driver/token");
    assertThat(inPod("setpriv --reuid 19400 " + find + " 2>&1 || :")).doesNotContain("token");

    // Not a lazy one, which would succeed in any case.
    onNode("umount /run/nvidia/driver");
    assertThat(inPod(find)).isEmpty();
    assertThat(pods()).singleElement().asString().doesNotContainPattern("\"restartCount\":[^0]");
  }

  @Test
  void itStartsBesideALostCardWithNoPrivilegeAndGetsTheDeviceFilesThatComeLater() {
    nvml.gpu(1).fallsOffTheBus();
    install();
    awaitMetrics(READING);
    assertThat(daemonStatus())
        .contains("Uid:\t19400\t19400\t19400\t19400", "Groups:\t19400", "NoNewPrivs:\t1")
        .contains("CapPrm:\t0000000000000000", "CapBnd:\t0000000000000000");

    // These mounts are the container's own. Nothing opens the devices.
    inPod(
        """
        printf 'Character devices:\\n195 nvidia\\n236 nvidia-caps\\n507 nvidia-uvm\\n' >/tmp/devices
        mount --bind /tmp/devices /proc/devices
        mount -t tmpfs driver /proc/driver
        mkdir -p /proc/driver/nvidia/capabilities/mig && cd /proc/driver/nvidia
        printf 'DeviceFileMinor: 2\\nDeviceFileMode: 292\\n' >capabilities/mig/monitor
        printf 'DeviceFileUID: 0\\nDeviceFileGID: 44\\nDeviceFileMode: 432\\n' >new && mv new params
        """);
    awaitDevice("nvidiactl", "195:255 660 0:44");
    awaitDevice("nvidia7", "195:7 660 0:44");
    awaitDevice("nvidia-uvm", "507:0 666 0:0");
    awaitDevice("nvidia-caps/nvidia-cap2", "236:2 444 0:0");
    inPod(
        """
        cd /proc/driver/nvidia && mkdir -p capabilities/gpu0/mig/gi1/ci0
        printf 'DeviceFileMinor: 13\\nDeviceFileMode: 292\\n' >new
        mv new capabilities/gpu0/mig/gi1/ci0/access
        """);
    awaitDevice("nvidia-caps/nvidia-cap13", "236:13 444 0:0");

    // A new container finds the old one's copy of the library.
    onNode("kill -KILL " + DAEMON_PID);
    cluster.await("a restart", () -> pods().toString().contains("\"restartCount\":1"));
    awaitMetrics(READING);

    install("kernelLog.enabled=true");
    awaitMetrics(READING);
    String onlySyslog = "%016x".formatted(1L << 34);
    assertThat(daemonStatus())
        .contains("Uid:\t19400", "CapEff:\t" + onlySyslog, "CapBnd:\t" + onlySyslog);

    install("runtimeClassName=nvidia");
    awaitMetrics(READING);
    assertThat(pods()).singleElement().asString().doesNotContain("\"privileged\"");
  }

  @Test
  void underNriItStartsOnlyOnceTheToolkitIsReady() {
    cluster.run("helm", "install", "gk", "" + GpuCluster.CHART, "--set=driver.source=nri").text();
    String waiting = "jsonpath={.items[*].status.initContainerStatuses[1].state.running}";
    cluster.await("the wait", () -> !cluster.kubectl("get", "pods", "-o", waiting).isEmpty());
    assertThat(metrics()).isEmpty();
    onNode("touch /run/nvidia/validations/toolkit-ready");
    // There is no NRI plugin here.
    awaitMetrics(NO_DRIVER);
  }

  private void flip(List<String> clients, String paused) {
    label(clients, paused);
    cluster.await("the pod to go", () -> pods().isEmpty());
    assertThat(cluster.run("pgrep", "-u", "19400").out()).isEmpty();
    label(clients, "true");
    awaitMetrics("gpukeeper_quarantined{gpu=\"1\",uuid=\"" + nvml.gpu(1).uuid() + "\"} 1");
  }

  private void label(List<String> clients, String value) {
    cluster.kubectl(
        Stream.concat(
                Stream.of("label", "--overwrite", "node", "node1"),
                clients.stream().map(name -> DEPLOY + name + "=" + value))
            .toArray(String[]::new));
  }

  private void upgradeState(String state) {
    String label = "nvidia.com/gpu-driver-upgrade-state=" + state;
    cluster.kubectl("label", "--overwrite", "node", "node1", label);
  }

  /** Returns when only a pod with these values is left. */
  private void install(String... values) {
    String set = "--set=" + String.join(",", values);
    cluster.run("helm", "upgrade", "-i", "--reset-values", "gk", "" + GpuCluster.CHART, set).text();
    cluster.kubectl("rollout", "status", "daemonset/gk-gpukeeper");
  }

  private List<JsonObject> pods() {
    return cluster.items("/api/v1/namespaces/default/pods");
  }

  private String metrics() {
    return pods().stream()
        .filter(pod -> pod.getAsJsonObject("status").has("podIP"))
        .map(pod -> "http://" + text(pod, "status.podIP") + ":19400/metrics")
        .map(url -> cluster.run("curl", "-s", "--max-time", "5", url).out())
        .reduce("", String::concat);
  }

  private void awaitMetrics(String text) {
    cluster.await(text, () -> metrics().contains(text));
  }

  private void awaitDevice(String name, String expected) {
    String stat = "stat -c '%Hr:%Lr %a %u:%g' /dev/" + name + " || :";
    cluster.await(name + " to be " + expected, () -> inPod(stat).equals(expected));
  }

  private String daemonStatus() {
    return onNode("cat /proc/" + DAEMON_PID + "/status");
  }

  private String inPod(String script) {
    return cluster.kubectl("exec", "daemonset/gk-gpukeeper", "--", "sh", "-ec", script);
  }

  private String onNode(String script) {
    return cluster.run("sh", "-ec", script).text();
  }
}
