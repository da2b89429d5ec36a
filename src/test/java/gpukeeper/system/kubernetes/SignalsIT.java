package gpukeeper.system.kubernetes;

import static gpukeeper.grafana.Shipped.objects;
import static gpukeeper.grafana.Shipped.text;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import gpukeeper.system.rig.GpuCluster;
import gpukeeper.system.rig.Kubernetes.Request;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** One fault under the chart, as its condition, Events, evictions and doctor tell of it. */
@Tag("long")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SignalsIT {
  private static final String EVENTS = "/api/v1/namespaces/default/events";
  private static final String POD =
      """
      ---
      apiVersion: v1
      kind: Pod
      metadata: {name: %1$s, labels: {app: %1$s}, ownerReferences: [%2$s]}
      spec:
        hostNetwork: true
        terminationGracePeriodSeconds: 1
        containers: [{name: main, image: "%3$s", resources: {limits: {nvidia.com/gpu: %4$d}}}]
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
  void doctorFindsASoundNodeWholeFromBothPods() {
    assertThat(doctor("gpukeeper"))
        .containsEntry("kubelet", "ok")
        .containsEntry("devices", "ok")
        .containsEntry("enforce", "note")
        .doesNotContainKey("api")
        .doesNotContainValue("broken");
    assertThat(doctor("gpukeeper-enforce"))
        .containsAllEntriesOf(
            Map.of("api", "ok", "rights", "ok", "route", "ok", "condition", "ok", "fence", "ok"))
        .containsEntry("evict", "note")
        .doesNotContainValue("broken");
    assertThat(site.events()).isEmpty();
  }

  @Test
  @Order(2)
  void aFaultIsToldToTheNodeAndToItsOwnPodAlone() {
    cluster.kubectl(
        "patch",
        "node",
        "node1",
        "--subresource=status",
        "--patch={\"status\":{\"conditions\":[{\"type\":\"Theirs\",\"status\":\"True\"}]}}");
    cluster.kubectl("create", "configmap", "owner");
    run("sound", 2);
    run("victim", 1);
    run("peer", 1);
    cluster.kubectl("create", "pdb", "budget", "--selector=app=victim", "--min-available=1");

    site.loseTheCard();

    cluster.await("the pod's Event", () -> site.events().contains("victim GpuFailed"));
    site.pass();
    assertThat(site.events())
        .containsExactlyInAnyOrder(
            "node1 GpuFailed",
            "node1 GpuFenced",
            "node1 GpuFenced",
            "node1 GpuNodeTainted",
            "victim GpuFailed");
    String card = "GPU 2 (" + site.pair().get(0).substring(0, 12) + ") at ";
    assertThat(cluster.kubectl("describe", "node", "node1"))
        .containsPattern("Warning +GpuFailed .* gpukeeper +GPU 2");
    assertThat(cluster.kubectl("describe", "pod", "victim"))
        .contains("A GPU of this pod has failed on node1. " + card);
    assertThat(text(conditions().get("GpuHealthy"), "reason")).isEqualTo("GpuFailed");
    assertThat(text(conditions().get("GpuHealthy"), "message"))
        .startsWith(card)
        .endsWith("a pod holds a fenced GPU (default/peer, default/victim).");
    assertThat(doctor("gpukeeper-enforce")).containsEntry("fence", "note");
    assertThat(conditions()).containsKeys("Theirs", "Ready");
    assertThat(isThere("victim")).isTrue();
  }

  @Test
  @Order(3)
  void aPauseOutlastsAnUpgradeAndNothingIsToldTwice() {
    JsonObject first = conditions().get("GpuHealthy");
    cluster.run("gpukeeper", "fleet", "pause").text();
    cluster.kubectl("delete", "--raw", EVENTS);
    cluster.restartKubelet();
    // A pass that finds the kubelet away gives that as the taint's reason.
    cluster.await("a pass", () -> site.attempt("gpukeeper-enforce", "enforce").status() == 0);
    JsonObject condition = conditions().get("GpuHealthy");
    first.add("lastHeartbeatTime", condition.get("lastHeartbeatTime"));
    assertThat(condition).isEqualTo(first);

    site.helm(
        "upgrade",
        "gpukeeper",
        GpuCluster.CHART.toString(),
        "--reuse-values",
        "--set=enforce.evict=true");
    cluster.kubectl("rollout", "status", "-n", Site.NAMESPACE, "ds/gpukeeper-enforce");

    cluster.await("the wait", () -> pass().contains("waits, as the fleet is paused"));
    assertThat(site.events()).isEmpty();
    assertThat(conditions().get("GpuHealthy")).isEqualTo(condition);
    assertThat(evictions()).isEmpty();
  }

  @Test
  @Order(4)
  void aBudgetHoldsAndIsToldOnce() {
    cluster.run("gpukeeper", "fleet", "resume").text();
    site.pass();
    site.pass();
    assertThat(site.events()).containsExactly("victim GpuEvictionBlocked");
    assertThat(cluster.kubectl("describe", "pod", "victim")).contains("budget budget needs 1");
    assertThat(evictions()).isNotEmpty().allMatch(request -> request.status() == 429);
    assertThat(isThere("victim")).isTrue();
  }

  @Test
  @Order(5)
  void withoutTheBudgetOnlyAPodThatWillRunAgainIsEvicted() {
    cluster.kubectl(
        "patch",
        "pod",
        "victim",
        "--type=merge",
        "--patch={\"metadata\":{\"ownerReferences\":[]}}");
    cluster.kubectl("delete", "pdb", "budget");
    assertThat(pass()).contains("default/victim holds a failed GPU. It stays, since no controller");

    cluster.kubectl(
        "patch", "pod", "victim", "--patch", "metadata: {ownerReferences: [" + owner() + "]}");
    site.pass();

    cluster.await("the eviction", () -> !isThere("victim"));
    assertThat(List.of("sound", "peer")).allMatch(SignalsIT::isThere);
    assertThat(site.events()).containsOnlyOnce("victim GpuEvicted");
    assertThat(site.exec("gpukeeper", "history")).containsOnlyOnce("default/victim was evicted");
    assertThat(site.requests()).noneMatch(request -> request.status() == 403);
  }

  @Test
  @Order(6)
  void bothCardsAreToldBackInService() {
    site.release();
    site.pass();
    assertThat(site.events()).filteredOn("node1 GpuBackInService"::equals).hasSize(2);
    assertThat(site.events()).contains("node1 GpuNodeUntainted");
    assertThat(text(conditions().get("GpuHealthy"), "reason")).isEqualTo("GpusHealthy");
  }

  @Test
  @Order(7)
  void aPodThatEndedBeforeEnforceCouldLookIsToldToo() {
    cluster.kubectl("delete", "--raw", EVENTS);
    PodQueue job = PodQueue.submit(site, 1);
    job.assertItShowsAsWaste();
    assertThat(job.given()).containsExactly(site.pair().get(0));
    String enforce = cluster.run("pgrep", "--full", "Main enforce .*--watch").text();
    cluster.run("kill", "-STOP", enforce).text();
    site.loseTheCard();
    cluster.await("the fault", () -> site.exec("gpukeeper", "history").contains(job.name));
    job.letGo();
    cluster.await("its end", () -> job.pods("status.phase=Succeeded").size() == 1);
    cluster.run("kill", "-CONT", enforce).text();

    cluster.await(
        "its Event",
        () -> {
          site.pass();
          return site.events().contains(job.name + "-0 GpuFailed");
        });
    site.release();
    site.pass();
    cluster.kubectl("delete", "--raw", EVENTS);
  }

  @Test
  @Order(8)
  void theChartTakesWhatSetupPrints() {
    cluster.write("/tmp/values.yaml", cluster.run("gpukeeper", "setup", "kubernetes").text());
    assertThat(
            cluster
                .run("helm", "template", GpuCluster.CHART.toString(), "-f", "/tmp/values.yaml")
                .text())
        .contains("--watch");
  }

  @Test
  @Order(9)
  void doctorNamesAMissingRightAndWhatItLeftUndone() {
    String role = "gpukeeper-enforce.gpukeeper";
    cluster.kubectl(
        "patch",
        "clusterrole",
        role,
        "--type=json",
        "--patch=[{\"op\":\"remove\",\"path\":\"/rules/1\"}]");
    cluster.await(
        "the right to go", () -> "broken".equals(doctor("gpukeeper-enforce").get("rights")));
    site.exec("gpukeeper", "quarantine", site.all().get(6), "--reason", "test");
    site.awaitNarrowFence();

    assertThat(runDoctor("gpukeeper-enforce"))
        .contains("may not: patch nodes/status.", "should be True (GpuFenced)");
    cluster.await(
        "the Events all the same",
        () -> site.events().stream().filter("node1 GpuFenced"::equals).count() == 2);
  }

  @Test
  @Order(10)
  void doctorNamesUnseenInstancesAndNvidiasPodsThatTheTaintWouldStop() {
    cluster.apply(
        """
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: nvidia-driver}
        spec:
          selector: {matchLabels: {app: driver}}
          template:
            metadata: {labels: {app: driver}}
            spec: {containers: [{name: main, image: "%s"}]}
        """
            .formatted(GpuCluster.PAUSE));
    cluster.kubectl("rollout", "status", "ds/nvidia-driver");
    cluster.stopDevicePlugin();
    cluster.startDevicePlugin(Map.of("nvidia.com/mig-1g.10gb", List.of("MIG-unseen")));

    assertThat(runDoctor("gpukeeper-enforce"))
        .contains("default/nvidia-driver.", "MIG-unseen", "driver.migMonitor=true");
  }

  @Test
  @Order(11)
  void doctorNamesAMissingRightOnce() {
    cluster.kubectl("delete", "clusterrolebinding", "gpukeeper-enforce.gpukeeper");
    cluster.kubectl("create", "clusterrole", "nodes", "--verb=get", "--resource=nodes");
    cluster.kubectl(
        "create",
        "clusterrolebinding",
        "nodes",
        "--clusterrole=nodes",
        "--group=system:serviceaccounts");
    cluster.await(
        "the rights to change", () -> runDoctor("gpukeeper-enforce").contains("list pods"));

    assertThat(doctor("gpukeeper-enforce"))
        .containsEntry("rights", "broken")
        .doesNotContainKeys("route", "operator", "fence");
  }

  /** The plugin gives the first free cards. */
  private static void run(String name, int gpus) {
    cluster.apply(POD.formatted(name, owner(), GpuCluster.PAUSE, gpus));
    cluster.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "pod/" + name);
  }

  /** A controller that makes no next pod. */
  private static String owner() {
    String uid =
        text(cluster.object("/api/v1/namespaces/default/configmaps/owner"), "metadata.uid");
    return "{apiVersion: v1, kind: ConfigMap, name: owner, controller: true, uid: " + uid + "}";
  }

  private static String pass() {
    return site.exec("gpukeeper-enforce", "enforce");
  }

  private static boolean isThere(String pod) {
    return !cluster.items("/api/v1/namespaces/default/pods?labelSelector=app=" + pod).isEmpty();
  }

  private static List<Request> evictions() {
    return site.requests().stream().filter(it -> it.uri().endsWith("/eviction")).toList();
  }

  private static Map<String, JsonObject> conditions() {
    return objects(cluster.object(GpuCluster.NODE), "status.conditions").stream()
        .collect(Collectors.toMap(it -> text(it, "type"), it -> it));
  }

  /** Each link's worst state. */
  private static Map<String, String> doctor(String daemonSet) {
    return objects(JsonParser.parseString(runDoctor(daemonSet)).getAsJsonObject(), "steps").stream()
        .collect(
            Collectors.toMap(
                it -> text(it, "link"),
                it -> text(it, "state"),
                (one, other) -> one.equals("broken") ? one : other));
  }

  private static String runDoctor(String daemonSet) {
    return cluster
        .run(
            "kubectl",
            "exec",
            "-n",
            Site.NAMESPACE,
            "ds/" + daemonSet,
            "--",
            "gpukeeper",
            "doctor",
            "--json")
        .out();
  }
}
