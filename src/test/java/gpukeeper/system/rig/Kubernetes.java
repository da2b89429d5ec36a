package gpukeeper.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A real kube-apiserver with RBAC, etcd, {@code kubectl} and {@code helm}, in a network of their
 * own. No pod runs: that takes a {@link GpuCluster}. Root is the cluster's administrator.
 */
public sealed class Kubernetes extends Sandbox permits GpuCluster {
  /** A request in the audit log. The status is the HTTP one. */
  public record Request(String verb, String uri, int status) {
    public boolean writes() {
      return !List.of("get", "list", "watch").contains(verb);
    }
  }

  Kubernetes(Stream<Path> shared) {
    super(
        "cluster",
        root(),
        Network.OWN,
        Stream.concat(Stream.of(tools()), shared).toArray(Path[]::new));
  }

  /** Returns when the server is ready and knows the Prometheus Operator's two kinds. */
  public static Kubernetes start(Path... shared) {
    return start(false, shared);
  }

  /** With {@code deviceTaints}, the server has DeviceTaintRules. */
  public static Kubernetes start(boolean deviceTaints, Path... shared) {
    Kubernetes cluster = new Kubernetes(Stream.of(shared));
    cluster.startOrClose(
        () -> {
          cluster.launch(deviceTaints);
          cluster.awaitApiServer();
          cluster.define("servicemonitors");
          cluster.define("prometheusrules");
        });
    return cluster;
  }

  /** The object at a path of the API. */
  public JsonObject object(String path) {
    return JsonParser.parseString(request(path).text()).getAsJsonObject();
  }

  /** The items of the list at a path of the API. */
  public List<JsonObject> items(String path) {
    return object(path).getAsJsonArray("items").asList().stream()
        .map(JsonElement::getAsJsonObject)
        .toList();
  }

  /** What {@code kubectl} prints. Fails the test if it fails. */
  public String kubectl(String... arguments) {
    return run(Stream.concat(Stream.of("kubectl"), Stream.of(arguments)).toArray(String[]::new))
        .text();
  }

  /** Makes or changes the objects in this YAML. */
  public void apply(String yaml) {
    feed("root", yaml, "kubectl", "apply", "--server-side", "--validate=false", "-f", "-").text();
  }

  /** Writes a kubeconfig with a service account's token, and returns its path inside. */
  public String kubeconfigOf(String namespace, String account) {
    String token = kubectl("create", "token", "--namespace", namespace, account);
    String path = "/etc/kubernetes/" + namespace + "-" + account + ".conf";
    write(path, run("cat", "/root/.kube/config").text().replace("token: test", "token: " + token));
    return path;
  }

  /** Every request so far by a service account, oldest first. A watch counts when it opens. */
  public List<Request> requestsOf(String namespace, String account) {
    String user = "system:serviceaccount:" + namespace + ":" + account;
    List<Request> requests = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    for (JsonObject event : log("audit.log")) {
      if (user.equals(
              event
                  .getAsJsonObject("user")
                  .asMap()
                  .getOrDefault("username", new JsonPrimitive(""))
                  .getAsString())
          && seen.add(event.get("auditID").getAsString())) {
        requests.add(
            new Request(
                event.get("verb").getAsString(),
                URLDecoder.decode(event.get("requestURI").getAsString(), UTF_8),
                event.getAsJsonObject("responseStatus").get("code").getAsInt()));
      }
    }
    return requests;
  }

  public void stopApiServer() {
    service("stop", "kube-apiserver");
  }

  /** Returns when it is ready. */
  public void startApiServer() {
    service("start", "kube-apiserver");
    awaitApiServer();
  }

  void launch(boolean deviceTaints) {
    run("sh", "-c", "ln -s \"$0\"/* /usr/local/bin", tools().toString()).text();
    run("/rig/kubernetes/control-plane.sh", deviceTaints ? "device-taints" : "").text();
  }

  void awaitApiServer() {
    awaitPath("/readyz");
  }

  void service(String action, String name) {
    run("/rig/kubernetes/service.sh", action, name).text();
  }

  /** The finished lines of a log that has one object a line. */
  List<JsonObject> log(String name) {
    String text = Host.read(logFolder().resolve(name));
    return text.substring(0, text.lastIndexOf('\n') + 1)
        .lines()
        .map(line -> JsonParser.parseString(line).getAsJsonObject())
        .toList();
  }

  private static Path tools() {
    return Host.cached("kubernetes-tools.sh");
  }

  private void define(String kinds) {
    request(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            "--header",
            "Content-Type: application/yaml",
            "--data-binary",
            "@/rig/kubernetes/" + kinds + ".yaml")
        .text();
    awaitPath("/apis/monitoring.coreos.com/v1/" + kinds);
  }

  void awaitPath(String path) {
    // curl's own retries cost far less than a new command for each.
    request(path, "--retry", "100", "--retry-delay", "1", "--retry-all-errors").text();
  }

  private Outcome request(String path, String... options) {
    Stream<String> curl =
        Stream.of(
            "curl",
            "-sS",
            "--fail-with-body",
            "--cacert",
            "/etc/kubernetes/cert.pem",
            "--oauth2-bearer",
            "test",
            "https://127.0.0.1" + path);
    return run(Stream.concat(curl, Stream.of(options)).toArray(String[]::new));
  }

  /** A Debian root with containerd, crun, CNI plugins and Node.js. */
  static Path root() {
    return Host.cached("debian-root.sh", "kubernetes");
  }
}
