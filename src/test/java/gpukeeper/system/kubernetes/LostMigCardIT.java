package gpukeeper.system.kubernetes;

import static gpukeeper.grafana.Shipped.text;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.GpuCluster;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A lost card does not tell its instances, so the kubelet's ids lead to no card. */
@Tag("long")
class LostMigCardIT {
  private static final String EVENTS =
      "/api/v1/namespaces/default/events?fieldSelector=source=gpukeeper,involvedObject.kind=Pod";
  private static final String JOB =
      """
      apiVersion: batch/v1
      kind: Job
      metadata: {name: %1$s}
      spec:
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers: [{name: main, image: "%2$s", resources: {limits: {nvidia.com/mig-%1$s: 1}}}]
      """;

  @Test
  void itsPodIsToldAndEvictedAndAnotherCardsIsNot(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 2);
    String sound = nvml.gpu(0).addMig("3g.40gb", 40960).uuid();
    String lost = nvml.gpu(1).addMig("1g.10gb", 10240).uuid();
    try (GpuCluster cluster = GpuCluster.start(nvml, false)) {
      cluster.startDevicePlugin(
          Map.of("nvidia.com/mig-sound", List.of(sound), "nvidia.com/mig-lost", List.of(lost)));
      String values = "--set=enforce.enabled=true,enforce.evict=true";
      cluster.run("helm", "install", "gpukeeper", GpuCluster.CHART.toString(), values).text();
      cluster.apply(JOB.formatted("sound", GpuCluster.PAUSE));
      cluster.apply(JOB.formatted("lost", GpuCluster.PAUSE));
      cluster.await(
          "both accounts",
          () -> jobs(cluster).contains("lost-") && jobs(cluster).contains("sound-"));

      nvml.gpu(1).fallsOffTheBus();

      cluster.await(
          "the eviction",
          () -> {
            cluster.run("kubectl", "exec", "ds/gpukeeper-enforce", "--", "gpukeeper", "enforce");
            return cluster.items(EVENTS).size() >= 2;
          });
      cluster.kubectl("wait", "--for=condition=Failed", "--timeout=120s", "job/lost");
      cluster.await("a placeholder", () -> cluster.taints().isEmpty());
      cluster.kubectl("exec", "ds/gpukeeper-enforce", "--", "gpukeeper", "enforce");
      assertThat(cluster.items(EVENTS))
          .allMatch(event -> text(event, "involvedObject.name").startsWith("lost-"))
          .extracting(event -> text(event, "reason"))
          .containsExactlyInAnyOrder("GpuFailed", "GpuEvicted");
    }
  }

  private static String jobs(GpuCluster cluster) {
    return cluster.run("kubectl", "exec", "ds/gpukeeper", "--", "gpukeeper", "jobs").out();
  }
}
