package gpukeeper.system.rig;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A real kube-apiserver with etcd and {@code helm}, in a network of their own. No pod runs. */
public final class Kubernetes extends Sandbox {
  private Kubernetes(Path... shared) {
    super("kubernetes", DebianRoot.TRIXIE, Network.OWN, shared);
  }

  /** Returns when the server is ready and knows the Prometheus Operator's two kinds. */
  public static Kubernetes start(Path... shared) {
    Path tools = Host.cached("kubernetes-tools.sh");
    Kubernetes cluster =
        new Kubernetes(Stream.concat(Stream.of(tools), Stream.of(shared)).toArray(Path[]::new));
    cluster.startOrClose(
        () -> {
          for (String tool : List.of("helm", "kube-apiserver", "etcd")) {
            cluster.run("ln", "-s", tools.resolve(tool).toString(), "/usr/local/bin").text();
          }
          cluster.run("/rig/kubernetes/start.sh").text();
          cluster.awaitPath("/readyz");
          cluster.define("servicemonitors");
          cluster.define("prometheusrules");
        });
    return cluster;
  }

  /** The object at a path of the API. */
  public JsonObject object(String path) {
    return JsonParser.parseString(request(path).text()).getAsJsonObject();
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

  private void awaitPath(String path) {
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
            "https://127.0.0.1:6443" + path);
    return run(Stream.concat(curl, Stream.of(options)).toArray(String[]::new));
  }
}
