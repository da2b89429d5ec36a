package gpukeeper.config;

import java.util.List;

/** The settings for a node that runs pods. */
public final class KubernetesSettings {
  /** Off, because a batch job that runs inside a pod would have to share its GPU with that pod. */
  public static final Setting<Boolean> ACCOUNTING =
      new Setting<>(
          "kubernetes.accounting",
          "",
          "false",
          Values::bool,
          "Account for each pod that uses a GPU as for a job.");

  static final List<Setting<?>> ALL = List.of(ACCOUNTING);

  private KubernetesSettings() {}
}
