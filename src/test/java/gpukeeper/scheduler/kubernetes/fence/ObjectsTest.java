package gpukeeper.scheduler.kubernetes.fence;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Role;
import gpukeeper.scheduler.kubernetes.fence.Snapshot.Published;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

/** What is read from the cluster's objects, and written to the node. */
class ObjectsTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String NODE =
      """
      metadata: {name: n, resourceVersion: "7", labels: {nvidia.com/gpu.deploy.driver: "true"}}
      spec:
        taints:
          - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
          - {key: gpukeeper/gpu-fault, effect: NoSchedule}
      """;

  private static <T> T parse(String yaml, Class<T> type) {
    return JSON.convertValue(new Load(LoadSettings.builder().build()).loadFromString(yaml), type);
  }

  private static Node node(String yaml) {
    return parse(yaml, Node.class);
  }

  private static NodePod pod(String name, String spec) {
    String yaml =
        "{metadata: {name: %s, namespace: a, creationTimestamp: '2027-01-02T03:04:05Z'}, status:"
            + " {}, spec: %s}";
    return NodePod.of(parse(yaml.formatted(name, spec), Pod.class), false, false);
  }

  @Test
  void aPatchKeepsOtherTaintsAndCordonsAndHoldsForOneVersion() throws JsonProcessingException {
    JsonNode patch = JSON.readTree(NodeMarks.NONE.patch(node(NODE)).json());
    assertThat(patch.at("/metadata/resourceVersion").asText()).isEqualTo("7");
    assertThat(patch.at("/spec/taints").findValuesAsText("key")).containsExactly("nvidia.com/gpu");
    assertThat(patch.at("/spec").has("unschedulable")).isFalse();
  }

  @Test
  void aPodTakesWhatItsHungriestMomentNeeds() {
    String spec =
        """
        {initContainers: [
           {name: a, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 1}}},
           {name: b, resources: {limits: {nvidia.com/gpu: %d, cpu: 1}}}],
         containers: [{name: c, resources: {limits: {nvidia.com/gpu: 2}}}, {name: d}]}
        """;
    assertThat(pod("p", spec.formatted(1)).devices()).isEqualTo(Map.of("nvidia.com/gpu", 3));
    assertThat(pod("p", spec.formatted(4)).devices()).isEqualTo(Map.of("nvidia.com/gpu", 5));
  }

  @Test
  void onlyAPodThatRegistersNvidiasGpusIsThePlugin() {
    String spec =
        "{containers: [{name: %s}], volumes: [{name: v, hostPath: {path: /var/lib/kubelet/%s}}]}";
    assertThat(
            Stream.of(
                    pod("nvidia-device-plugin-x", spec.formatted("c", "device-plugins")),
                    pod("nvidia-dra-driver-x", spec.formatted("gpus", "plugins_registry")),
                    pod(
                        "nvidia-dra-driver-x",
                        spec.formatted("compute-domains", "plugins_registry")),
                    pod("rdma-shared-dp-x", spec.formatted("c", "device-plugins")))
                .map(NodePod::role))
        .containsExactly(Role.PLUGIN, Role.PLUGIN, Role.OTHER, Role.OTHER);
  }

  @Test
  void aDaemonSetWaitsOnlyIfNothingButOurTaintBarsIt() {
    String set =
        """
        metadata: {uid: u}
        spec:
          template:
            spec:
              nodeSelector: {nvidia.com/gpu.deploy.driver: "true"}
              tolerations: [{key: nvidia.com/gpu, operator: Exists}]
        """;
    Pod its = parse("metadata: {ownerReferences: [{uid: u}]}", Pod.class);
    assertThat(waits(set, NODE, List.of())).isTrue();
    assertThat(waits(set, NODE, List.of(its))).isFalse();
    assertThat(waits(set, NODE.replace("\"true\"", "paused"), List.of())).isFalse();
    assertThat(waits(set, NODE.replace("key: nvidia.com/gpu", "key: theirs"), List.of())).isFalse();
    assertThat(waits(set.replace("key: nvidia.com/gpu, ", ""), NODE, List.of())).isFalse();
    assertThat(waits(set + "      resourceClaims: [{name: all}]", NODE, List.of())).isFalse();

    String affinity =
        "      affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
            + " {nodeSelectorTerms: [{matchExpressions: [{key: absent, operator: Exists}]},"
            + " {matchExpressions: [{key: nvidia.com/gpu.deploy.driver, operator: %s, values:"
            + " ['true']}]}]}}}";
    assertThat(waits(set + affinity.formatted("In"), NODE, List.of())).isTrue();
    assertThat(waits(set + affinity.formatted("NotIn"), NODE, List.of())).isFalse();
  }

  private static boolean waits(String set, String node, List<Pod> pods) {
    return OperatorPods.waits(parse(set, DaemonSet.class), node(node), pods);
  }

  @Test
  void slicesOfEachVersionGiveEachDevicesCard() {
    String slice = "spec: {driver: %s, pool: {name: n, generation: %d}, devices: [%s]}";
    List<Published> devices =
        DraApi.devices(
            Stream.of(
                    slice.formatted(DraApi.DRIVER, 1, "{name: stale}"),
                    slice.formatted("other.example", 2, "{name: other}"),
                    slice.formatted(
                        DraApi.DRIVER,
                        2,
                        "{name: a, basic: {attributes: {uuid: {string: GPU-a}}}}"),
                    slice.formatted(
                        DraApi.DRIVER,
                        2,
                        "{name: b, attributes: {uuid: {string: MIG-x}, parentUUID: {string:"
                            + " GPU-b}}}"),
                    slice.formatted(
                        DraApi.DRIVER, 2, "{name: c, attributes: {uuid: {string: \"a'b\"}}}"))
                .map(yaml -> parse(yaml, GenericKubernetesResource.class))
                .toList());
    assertThat(devices)
        .map(it -> it.device().id() + " " + it.uuid() + " " + it.mig())
        .containsExactly("a GPU-a false", "b GPU-b true", "c  false");
  }
}
