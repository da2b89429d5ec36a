package gpukeeper.system.rig;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A cluster of one GPU node, node1, whose pods really run: scheduler, controller manager, kubelet,
 * containerd and crun. NVIDIA's driver, runtime, device plugin and DRA driver are stand-ins. Pods
 * have no cgroups, so no limit holds.
 */
public final class GpuCluster extends Kubernetes {
  public static final Path CHART = Path.of("helm/gpukeeper").toAbsolutePath();

  /** The built tree on Debian, under the chart's default name. */
  public static final String IMAGE = "gpukeeper:" + appVersion();

  /** Sleeps until it is told to end. It also has a shell. */
  public static final String PAUSE = "registry.k8s.io/pause:3.10";

  public static final String NODE = "/api/v1/nodes/node1";

  /** A container that was started with these GPUs or MIG instances, by UUID. */
  public record Given(String namespace, String pod, List<String> devices) {}

  /** A device in a ResourceSlice. Each attribute is a string. */
  public record DraDevice(String name, Map<String, String> attributes) {}

  private static final Gson GSON = new Gson();

  private final StandIn nvml;

  private GpuCluster(StandIn nvml, Path... shared) {
    super(
        Stream.concat(
            Stream.of(root(), nvml.library().getParent(), CHART, Path.of("grafana")),
            Stream.of(shared)));
    this.nvml = nvml;
  }

  /**
   * Returns when pods can run. The node has the GPU Operator's labels and RuntimeClass, and the
   * driver in its library folder, but offers no GPU until a plugin is started.
   */
  public static GpuCluster start(StandIn nvml, boolean deviceTaints, Path... shared) {
    GpuCluster cluster = new GpuCluster(nvml, shared);
    cluster.startOrClose(
        () -> {
          cluster.launch(deviceTaints);
          String root = root().toString();
          cluster.run("/rig/kubernetes/node.sh", root, nvml.library().toString(), IMAGE).text();
          cluster.awaitApiServer();
          for (String name : List.of("kubelet", "kube-controller-manager", "kube-scheduler")) {
            cluster.service("start", name);
          }
          cluster.awaitPath(NODE);
          cluster.kubectl(
              "apply", "--server-side", "--validate=false", "-f", "/rig/kubernetes/operator.yaml");
          cluster.awaitPath("/api/v1/namespaces/default/serviceaccounts/default");
          cluster.await("the node to be ready", () -> cluster.taints().isEmpty());
        });
    return cluster;
  }

  /** Offers every card as {@code nvidia.com/gpu}. */
  public void startDevicePlugin() {
    startDevicePlugin(Map.of("nvidia.com/gpu", uuids()));
  }

  /** Offers every card so many times, as {@code UUID::N}. */
  public void startTimeSlicedDevicePlugin(int replicas) {
    List<String> ids = new ArrayList<>();
    IntStream.range(0, replicas).forEach(n -> uuids().forEach(uuid -> ids.add(uuid + "::" + n)));
    startDevicePlugin(Map.of("nvidia.com/gpu", ids));
  }

  /** Offers these ids of each resource. A pod gets the first that are free. */
  public void startDevicePlugin(Map<String, List<String>> resources) {
    write("/etc/kubernetes/device-plugin.json", GSON.toJson(resources));
    service("start", "device-plugin");
    resources.forEach(
        (name, ids) -> await(name + " on the node", () -> allocatable(name) == ids.size()));
  }

  public void stopDevicePlugin() {
    service("stop", "device-plugin");
  }

  /** It forgets which devices were unhealthy. */
  public void restartDevicePlugin() {
    stopDevicePlugin();
    service("start", "device-plugin");
  }

  /** As the device plugin does on an Xid. */
  public void markUnhealthy(String uuid) {
    run("touch", "/run/unhealthy/" + uuid).text();
  }

  /** Offers every card in the class {@code gpu.nvidia.com}, as gpu-0, gpu-1 and so on. */
  public void startDraDriver() {
    List<String> uuids = uuids();
    startDraDriver(
        IntStream.range(0, uuids.size())
            .mapToObj(n -> new DraDevice("gpu-" + n, Map.of("type", "gpu", "uuid", uuids.get(n))))
            .toList());
  }

  /** Also makes the ResourceClaimTemplate {@code gpu}, for one card, in the default namespace. */
  public void startDraDriver(List<DraDevice> devices) {
    write("/etc/kubernetes/dra-driver.json", GSON.toJson(devices));
    service("start", "dra-driver");
    apply(
        """
        apiVersion: resource.k8s.io/v1
        kind: ResourceClaimTemplate
        metadata: {name: gpu}
        spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]}}}
        """);
    await("a ResourceSlice", () -> !items("/apis/resource.k8s.io/v1/resourceslices").isEmpty());
  }

  public void stopKubelet() {
    service("stop", "kubelet");
  }

  /** Returns when it answers. The plugins find it a moment later. */
  public void startKubelet() {
    service("start", "kubelet");
    await("the kubelet", () -> get(10248, "/healthz").status() == 200);
  }

  /** Pods keep running. */
  public void restartKubelet() {
    stopKubelet();
    startKubelet();
  }

  /** Every container so far that was started with a device, oldest first. */
  public List<Given> given() {
    return log("given.log").stream().map(line -> GSON.fromJson(line, Given.class)).toList();
  }

  /** The keys of the node's taints. */
  public List<String> taints() {
    JsonObject spec = object(NODE).getAsJsonObject("spec");
    return spec.has("taints")
        ? spec.getAsJsonArray("taints").asList().stream()
            .map(taint -> taint.getAsJsonObject().get("key").getAsString())
            .toList()
        : List.of();
  }

  public int allocatable(String resource) {
    JsonElement count =
        object(NODE).getAsJsonObject("status").getAsJsonObject("allocatable").get(resource);
    return count == null ? 0 : count.getAsInt();
  }

  public void await(String what, Callable<Boolean> done) {
    await(what, Host.PATIENCE, done);
  }

  private static String appVersion() {
    return Host.read(CHART.resolve("Chart.yaml")).replaceAll("(?s).*\nappVersion: (\\S+).*", "$1");
  }

  private List<String> uuids() {
    return nvml.gpus().stream().map(StandInGpu::uuid).toList();
  }
}
