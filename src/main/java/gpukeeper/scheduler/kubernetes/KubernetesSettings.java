package gpukeeper.scheduler.kubernetes;

import gpukeeper.config.ConfigException;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.config.Values;
import gpukeeper.host.HostName;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** The settings under {@code kubernetes}. */
public final class KubernetesSettings {
  /** Off, because a batch job that runs inside a pod would have to share its GPU with that pod. */
  public static final Setting<Boolean> ACCOUNTING =
      new Setting<>(
          "kubernetes.accounting",
          "",
          "false",
          Values::bool,
          "Account for each pod that holds a GPU as for a job.");

  public static final Setting<Path> POD_RESOURCES_SOCKET =
      new Setting<>(
          "kubernetes.pod-resources-socket",
          "PATH",
          "",
          Values::path,
          "Tells which pod holds which GPU. By default it is"
              + " /var/lib/kubelet/pod-resources/kubelet.sock.");

  static final Setting<String> NODE =
      new Setting<>(
          "kubernetes.node",
          "NAME",
          "",
          KubernetesSettings::objectName,
          "This node's name in the cluster. By default it is NODE_NAME, or else the host's name.");

  public static final Setting<String> NAMESPACE =
      new Setting<>(
          "kubernetes.namespace",
          "NAME",
          "gpukeeper",
          KubernetesSettings::objectName,
          "Where enforce keeps its own objects.");

  public static final Setting<String> OWNER =
      new Setting<>(
          "kubernetes.owner",
          "NAME",
          "",
          KubernetesSettings::objectName,
          "The chart's ClusterRole and PriorityClass for enforce. What enforce makes goes with"
              + " them.");

  public static final Setting<String> PLACEHOLDER_IMAGE =
      new Setting<>(
          "kubernetes.placeholder-image",
          "IMAGE",
          "",
          String::strip,
          "An image with a shell, for the pods that hold a fenced GPU. The chart names its own.");

  /** The kubelet does not tell a claim with {@code adminAccess} from one that takes the device. */
  static final Setting<Pattern> MONITOR_PODS =
      new Setting<>(
          "kubernetes.monitor-pods",
          "REGEX",
          "(nvidia-)?gpu-operator/nvidia-(dcgm-exporter-dra|dcgm-dra|dra-validator)-.*",
          KubernetesSettings::pattern,
          "Pods, as NAMESPACE/NAME, whose DRA claims only watch GPUs, and hold none.");

  static final List<Setting<?>> ALL =
      List.of(
          ACCOUNTING,
          POD_RESOURCES_SOCKET,
          NODE,
          NAMESPACE,
          OWNER,
          PLACEHOLDER_IMAGE,
          MONITOR_PODS);

  private KubernetesSettings() {}

  /** The kubelet registers the host's name in lower case. */
  public static String node(Settings settings) {
    return settings.given(NODE).orElseGet(() -> HostName.get().toLowerCase(Locale.ROOT));
  }

  public static Path podResourcesSocket(Settings settings) {
    return settings
        .given(POD_RESOURCES_SOCKET)
        .orElseGet(
            () ->
                settings
                    .get(Setting.SYS_ROOT)
                    .resolve("var/lib/kubelet/pod-resources/kubelet.sock"));
  }

  /** Tests a pod's namespace and name. */
  public static BiPredicate<String, String> monitors(Settings settings) {
    Pattern pattern = settings.get(MONITOR_PODS);
    return (namespace, pod) -> pattern.matcher(namespace + "/" + pod).matches();
  }

  private static Pattern pattern(String text) {
    try {
      return Pattern.compile(text.strip());
    } catch (PatternSyntaxException e) {
      throw new ConfigException("Write a regular expression, such as monitoring/exporter-.*");
    }
  }

  private static String objectName(String text) {
    String name = text.strip();
    if (!name.matches("[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")) {
      throw new ConfigException("Write small letters, digits, dots and dashes.");
    }
    return name;
  }
}
