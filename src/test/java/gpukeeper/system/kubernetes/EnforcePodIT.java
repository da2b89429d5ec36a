package gpukeeper.system.kubernetes;

import static gpukeeper.grafana.Shipped.text;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.system.rig.GpuCluster;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The pod of enforce, from its installation to its removal. */
@Tag("long")
class EnforcePodIT {
  private static final String ENFORCE = "gpukeeper-enforce";
  private static final String PODS = "/api/v1/namespaces/default/pods";
  private static final String TAINT = "gpukeeper/gpu-fault";

  /** What enforce left on a node that has gone down, among the site's own. */
  private static final String DOWN_NODE =
      """
      apiVersion: v1
      kind: Node
      metadata:
        name: down
        labels: {gpukeeper/enforce: default, rack: a}
        annotations: {gpukeeper/fence: "{}", gpukeeper/cordoned: "true"}
      spec:
        unschedulable: true
        taints: [{key: gpukeeper/gpu-fault, effect: NoSchedule}, {key: site, effect: NoSchedule}]
      ---
      apiVersion: v1
      kind: Pod
      metadata: {name: gpukeeper-fence-down, labels: {gpukeeper/fence: down}}
      spec: {nodeName: down, terminationGracePeriodSeconds: 300, containers: [{name: c, image: c}]}
      ---
      apiVersion: resource.k8s.io/v1alpha3
      kind: DeviceTaintRule
      metadata: {name: gpukeeper-fence-down, labels: {gpukeeper/fence: down}}
      spec: {deviceSelector: {pool: down}, taint: {key: gpukeeper/gpu-fault, effect: NoSchedule}}
      ---
      apiVersion: coordination.k8s.io/v1
      kind: Lease
      metadata: {name: gpukeeper-turn-down, labels: {gpukeeper/until: "9999999999"}}
      """;

  private static final String ANOTHERS_NODE =
      """
      apiVersion: v1
      kind: Node
      metadata: {name: theirs, labels: {gpukeeper/enforce: elsewhere}}
      spec: {taints: [{key: gpukeeper/gpu-fault, effect: NoSchedule}]}
      """;

  private StandIn nvml;
  private GpuCluster cluster;

  @BeforeEach
  void start(@TempDir Path dir) {
    nvml = StandIn.withGpus(dir, 3);
    cluster = GpuCluster.start(nvml, true);
    cluster.startDevicePlugin();
  }

  @AfterEach
  void stop() {
    cluster.close();
  }

  @Test
  void aFenceOutlastsUpgradesAndTheDaemonButNotEnforce() {
    install("enforce.enabled=true");
    exec(ENFORCE, "quarantine", "1", "--reason", "a drill").text();
    String placeholder = awaitPlaceholder();
    assertThat(exec(ENFORCE, "reset", "1").out()).contains("Set the chart's enforce.driverAccess");
    assertThat(cleanUp("typo").text()).contains("another's marks: 1").doesNotContain("gpukeeper's");

    install("enforce.enabled=true,podLabels.new=pods");
    exec(ENFORCE, "enforce").text();
    assertThat(awaitPlaceholder()).as("after an upgrade").isEqualTo(placeholder);

    cluster.kubectl(
        "patch", "ds", ENFORCE, "--patch", "spec: {template: {spec: {nodeSelector: {run: here}}}}");
    cluster.await("enforce to go", () -> pods("app.kubernetes.io/name=" + ENFORCE).isEmpty());
    assertThat(cluster.taints()).as("with nobody to watch the fence").contains(TAINT);
    cluster.kubectl("label", "node", "node1", "run=here");
    assertThat(awaitPlaceholder()).isEqualTo(placeholder);

    label("paused-for-driver-upgrade");
    cluster.await("the daemon to go", () -> pods("app.kubernetes.io/name=gpukeeper").isEmpty());
    cluster.await("enforce to miss it", () -> log().contains("The daemon gives no verdicts"));
    assertThat(awaitPlaceholder()).as("without the daemon").isEqualTo(placeholder);
    cluster.kubectl("delete", "pod", placeholder, "--wait=false");
    cluster.await("the taint", () -> cluster.taints().contains(TAINT));
    label("true");
    assertThat(awaitPlaceholder()).isNotEqualTo(placeholder);
    assertThat(log()).doesNotContain("WARN", "ERROR", "SLF4J");
    assertThat(
            cluster
                .run("find", "/var/lib/gpukeeper", "/run/gpukeeper", "!", "-uid", "19400")
                .text())
        .isEmpty();

    assertThat(cleanUp("default").err()).contains("Pods of enforce still run");
    assertThat(placeholders()).hasSize(1);

    addNodes();
    install("enforce.enabled=false");
    assertNothingIsLeft();
    Outcome unfenced = exec("gpukeeper", "test", "0");
    assertThat(unfenced.status()).isEqualTo(3);
    assertThat(unfenced.out()).contains("gpukeeper-enforce pod");

    // The ledger has kept the quarantine.
    cluster.kubectl("delete", "node", "down", "theirs");
    install("enforce.enabled=true");
    awaitPlaceholder();
    addNodes();
    cluster.run("helm", "uninstall", "gpukeeper").text();
    assertNothingIsLeft();
  }

  @Test
  void theGatesTestRunsBesideThePasses() {
    cluster.writeProgram("/usr/bin/nvidia-smi", "#!/bin/sh\n");
    cluster.write(
        "/tmp/gate.yaml",
        """
        config:
          test:
            gate: true
            command: [sh, -c, 'cd /run/gpukeeper; touch began-{index}; until [ -e end ]; do sleep 0.2; done']
        extraEnv: [{name: NVML_STAND_IN_STATE, value: %s}]
        """
            .formatted(nvml.environment().get("NVML_STAND_IN_STATE")));
    install("enforce.enabled=true", "-f", "/tmp/gate.yaml");
    assertThat(exec("gpukeeper", "test", "0").out()).contains("gpukeeper-enforce pod");

    nvml.gpu(1).raisesXid(95);
    awaitPlaceholder();
    exec(ENFORCE, "reset", "1").text();
    cluster.await(
        "the test", () -> cluster.run("test", "-e", "/run/gpukeeper/began-1").status() == 0);

    exec(ENFORCE, "quarantine", "2", "--reason", "a drill").text();
    cluster.await("a second fence", () -> placeholders().size() == 2 && cluster.taints().isEmpty());
    exec(ENFORCE, "release", "2").text();
    cluster.write("/run/gpukeeper/end", "");
    cluster.await(
        "the card to return", () -> placeholders().isEmpty() && cluster.taints().isEmpty());
    assertThat(log()).contains("passed its test");

    assertThat(exec(ENFORCE, "test", "0").text()).contains("passed its test");
  }

  private Outcome cleanUp(String namespace) {
    String command = " gpukeeper enforce --scheduler kubernetes --clean-up --all-nodes";
    return cluster.run("sh", "-c", "GPUKEEPER_KUBERNETES_NAMESPACE=" + namespace + command);
  }

  private void install(String values, String... more) {
    Stream<String> helm =
        Stream.of(
            "helm",
            "upgrade",
            "--install",
            "gpukeeper",
            GpuCluster.CHART.toString(),
            "--wait",
            "--set",
            values);
    cluster.run(Stream.concat(helm, Stream.of(more)).toArray(String[]::new)).text();
    // With maxUnavailable at a whole node, Helm does not wait for the pods.
    cluster.kubectl("rollout", "status", "daemonset");
  }

  private void addNodes() {
    cluster.apply(DOWN_NODE + "---\n" + ANOTHERS_NODE);
    cluster.kubectl(
        "patch",
        "node",
        "down",
        "--subresource=status",
        "--patch",
        "status: {conditions: [{type: GpuHealthy, status: 'False'}]}");
  }

  private void assertNothingIsLeft() {
    for (String name : List.of("node1", "down")) {
      JsonObject node = cluster.object("/api/v1/nodes/" + name);
      node.getAsJsonObject("metadata").remove("managedFields");
      assertThat(node.toString()).doesNotContain("gpukeeper/", "GpuHealthy", "\"unschedulable\"");
    }
    assertThat(cluster.object("/api/v1/nodes/down").toString()).contains("\"site\"", "\"rack\"");
    assertThat(cluster.object("/api/v1/nodes/theirs").toString()).contains(TAINT);
    assertThat(placeholders()).isEmpty();
    String kinds =
        "devicetaintrules,leases,clusterroles,clusterrolebindings,roles,rolebindings,priorityclasses,validatingadmissionpolicies,jobs";
    assertThat(cluster.kubectl("get", kinds, "-o", "name")).doesNotContain("gpukeeper");
  }

  private void label(String value) {
    cluster.kubectl(
        "label", "node", "node1", "--overwrite", "nvidia.com/gpu.deploy.dcgm-exporter=" + value);
  }

  private Outcome exec(String daemonSet, String... arguments) {
    Stream<String> exec = Stream.of("kubectl", "exec", "ds/" + daemonSet, "--", "gpukeeper");
    return cluster.run(Stream.concat(exec, Stream.of(arguments)).toArray(String[]::new));
  }

  private String log() {
    return cluster.kubectl("logs", "ds/" + ENFORCE);
  }

  private List<JsonObject> pods(String selector) {
    return cluster.items(PODS + "?labelSelector=" + selector);
  }

  private List<JsonObject> placeholders() {
    return pods("gpukeeper/fence");
  }

  /** The name of the only one, once the node takes pods again. */
  private String awaitPlaceholder() {
    cluster.await(
        "the fence to narrow", () -> !placeholders().isEmpty() && cluster.taints().isEmpty());
    List<JsonObject> placeholders = placeholders();
    assertThat(placeholders).hasSize(1);
    return text(placeholders.get(0), "metadata.name");
  }
}
