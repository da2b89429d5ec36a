package gpukeeper.system;

import static gpukeeper.grafana.Shipped.at;
import static gpukeeper.grafana.Shipped.objects;
import static gpukeeper.grafana.Shipped.text;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import gpukeeper.grafana.Shipped;
import gpukeeper.system.rig.Kubernetes;
import gpukeeper.system.rig.Outcome;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The chart, against a real kube-apiserver. */
class HelmIT {
  private static final Path CHART = Path.of("helm/gpukeeper").toAbsolutePath();
  private static final String DAEMON_SETS = "/apis/apps/v1/namespaces/default/daemonsets/";
  private static final String CONFIG_MAPS = "/api/v1/namespaces/default/configmaps/";
  private static final String OPERATOR = "/apis/monitoring.coreos.com/v1/namespaces/default/";

  private static final String EVERYTHING =
      """
      image: {repository: registry.test/gpukeeper, tag: "1"}
      imagePullSecrets: [{name: registry}]
      runtimeClassName: ""
      config: {fence: {scope: node}}
      port: 9400
      pods: {enabled: false}
      kernelLog: {enabled: true}
      web: {existingSecret: web, tls: true}
      affinity: null
      nodeSelector: {gpu: "true"}
      priorityClassName: system-node-critical
      maxUnavailable: 2
      podLabels: {team: gpus}
      podAnnotations: {note: "a: b"}
      extraEnv: [{name: GPUKEEPER_INTERVAL, value: 1s}]
      serviceMonitor:
        {enabled: true, labels: {release: p}, endpoint: {tlsConfig: {serverName: gpukeeper}}}
      prometheusRule: {enabled: true, labels: {release: p}}
      dashboards: {enabled: true, annotations: {grafana_folder: GPUs}}
      """;

  private static Kubernetes cluster;

  @BeforeAll
  static void start() {
    cluster = Kubernetes.start(CHART, Path.of("grafana"));
    cluster.write("/tmp/everything.yaml", EVERYTHING);
    cluster.run("helm", "install", "gpukeeper", CHART.toString()).text();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  private static JsonElement pod(String daemonSet) {
    return at(cluster.object(DAEMON_SETS + daemonSet), "spec.template.spec");
  }

  @Test
  void lintIsClean() {
    for (String values : List.of("/dev/null", "/tmp/everything.yaml")) {
      assertThat(cluster.run("helm", "lint", "--strict", "-f", values, CHART.toString()).text())
          .doesNotContain("[WARNING]", "[ERROR]");
    }
  }

  @Test
  void byDefaultItHasNoPrivilegeAndTakesNoGpu() {
    JsonElement pod = pod("gpukeeper");
    assertThat(at(pod, "containers.0.securityContext"))
        .isEqualTo(
            JsonParser.parseString(
                """
                {"runAsNonRoot": true, "runAsUser": 19400, "runAsGroup": 19400,
                 "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
                 "capabilities": {"drop": ["ALL"]}}
                """));
    assertThat(text(pod, "automountServiceAccountToken")).isEqualTo("false");
    assertThat(objects(pod, "volumes").stream().filter(volume -> volume.has("hostPath")))
        .map(volume -> text(volume, "hostPath.path"))
        .containsExactly("/var/lib/gpukeeper", "/var/log/containers");
    assertThat(at(pod, "containers.0.resources").toString()).doesNotContain("nvidia");
    assertThat(text(pod, "tolerations.0.operator")).isEqualTo("Exists");
    assertThat(text(pod, "containers.0.image"))
        .isEqualTo(cluster.run("gpukeeper", "--version").text().replace(' ', ':'));
  }

  /** As a kubelet would start it, with the chart's file, user and variables, but without a GPU. */
  @Test
  void theDaemonTakesTheChartsSettingsAndPassesItsProbesWithoutADriver() throws IOException {
    JsonElement pod = pod("gpukeeper");
    JsonElement container = at(pod, "containers.0");
    JsonObject files = cluster.object(CONFIG_MAPS + "gpukeeper").getAsJsonObject("data");
    cluster.write("/etc/gpukeeper/gpukeeper.yaml", files.get("gpukeeper.yaml").getAsString());
    cluster.run("mkdir", "-m", "755", "/var/lib/gpukeeper").text();
    cluster.run("mkdir", "-m", "777", "/run/gpukeeper").text();
    cluster.run(words(pod, "initContainers.0.command").toArray(String[]::new)).text();

    String user = text(container, "securityContext.runAsUser");
    List<String> command = new ArrayList<>(cluster.commandPrefix());
    command.addAll(List.of("setpriv", "--reuid", user, "--regid", user, "--clear-groups", "env"));
    objects(container, "env").forEach(v -> command.add(text(v, "name") + "=" + text(v, "value")));
    command.add("gpukeeper");
    command.addAll(words(container, "args"));
    Process daemon =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(cluster.logFolder().resolve("gpukeeper.log").toFile())
            .start();
    try {
      int port = at(container, "ports.0.containerPort").getAsInt();
      for (String probe : List.of("startupProbe", "livenessProbe", "readinessProbe")) {
        String path = text(container, probe + ".httpGet.path");
        cluster.await(path, Duration.ofMinutes(1), () -> cluster.get(port, path).status() == 200);
      }
      assertThat(cluster.get(port, "/health").status()).isEqualTo(503);
      assertThat(cluster.get(port, "/metrics").body()).doesNotContain("state-folder");
      assertThat(cluster.run("stat", "-c", "%u", "/var/lib/gpukeeper/state.lock").text())
          .isEqualTo(user);
    } finally {
      daemon.destroy();
    }
  }

  private static List<String> words(JsonElement start, String path) {
    return at(start, path).getAsJsonArray().asList().stream()
        .map(JsonElement::getAsString)
        .toList();
  }

  @Test
  void thePackagedChartInstallsEveryOptionalPart() {
    String archive =
        cluster.run("helm", "package", "-d", "/tmp", CHART.toString()).text().replaceAll(".* ", "");
    cluster.run("helm", "install", "all", archive, "-f", "/tmp/everything.yaml").text();

    JsonElement pod = pod("all-gpukeeper");
    assertThat(pod.getAsJsonObject().keySet())
        .doesNotContain("hostPID", "affinity", "runtimeClassName", "initContainers");
    assertThat(text(pod, "containers.0.securityContext.privileged")).isEqualTo("true");
    assertThat(text(pod, "containers.0.livenessProbe.httpGet.scheme")).isEqualTo("HTTPS");
    assertThat(at(cluster.object(CONFIG_MAPS + "all-gpukeeper"), "data").toString())
        .contains("scope: node", "web-config-file: /etc/gpukeeper-web/web.yaml", ":9400");

    JsonObject monitor = cluster.object(OPERATOR + "servicemonitors/all-gpukeeper");
    JsonObject service = cluster.object("/api/v1/namespaces/default/services/all-gpukeeper");
    assertThat(at(service, "metadata.labels").getAsJsonObject().asMap())
        .containsAllEntriesOf(at(monitor, "spec.selector.matchLabels").getAsJsonObject().asMap());
    assertThat(text(monitor, "spec.endpoints.0.port"))
        .isEqualTo(text(service, "spec.ports.0.name"));
    assertThat(text(monitor, "spec.endpoints.0.tlsConfig.serverName")).isEqualTo("gpukeeper");

    assertThat(at(cluster.object(OPERATOR + "prometheusrules/all-gpukeeper"), "spec"))
        .isEqualTo(Shipped.yaml(Shipped.RULES));
    for (String name : Shipped.DASHBOARDS) {
      JsonObject files =
          cluster.object(CONFIG_MAPS + "all-gpukeeper-dashboard-" + name).getAsJsonObject("data");
      assertThat(JsonParser.parseString(files.get("gpukeeper-" + name + ".json").getAsString()))
          .isEqualTo(Shipped.dashboard(name));
    }
  }

  @Test
  void mistakenValuesAreRefusedByName() {
    Map.of(
            "kernellog.enabled=true", "kernellog",
            "stateHostPath=/var/lib", "stateHostPath",
            "web.tls=true", "existingSecret",
            "config.listen=:80", "listen")
        .forEach(
            (value, name) -> {
              Outcome outcome = cluster.run("helm", "template", CHART.toString(), "--set", value);
              assertThat(outcome.status()).as(value).isNotZero();
              assertThat(outcome.err()).contains(name);
            });
  }
}
