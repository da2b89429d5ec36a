package gpukeeper.config;

import java.nio.file.Path;
import java.util.List;

/** The settings of what the daemon serves, and to whom. */
public final class ServeSettings {
  public static final Setting<Path> WEB_CONFIG_FILE =
      new Setting<>(
          "web-config-file",
          "FILE",
          "",
          Values::path,
          "TLS and passwords, in Prometheus's web configuration format.");
  public static final Setting<Boolean> DCGM_NAMES =
      new Setting<>(
          "dcgm-names", "", "false", Values::bool, "Also export dcgm-exporter's metrics.");
  public static final Setting<Path> DCGM_COUNTERS =
      new Setting<>(
          "dcgm-counters",
          "FILE",
          "",
          Values::path,
          "A dcgm-exporter counters file, in place of its default list.");
  public static final Setting<Path> DCGM_JOB_MAPPING_DIR =
      new Setting<>(
          "dcgm-job-mapping-dir",
          "DIR",
          "",
          Values::path,
          "dcgm-exporter's HPC job mapping folder, for the hpc_job label.");
  public static final Setting<Path> REPLAY =
      new Setting<>(
          "replay",
          "FILE",
          "",
          Values::path,
          "Watch the node that `gpukeeper capture` recorded in this file.");

  public static final List<Setting<?>> ALL =
      List.of(WEB_CONFIG_FILE, DCGM_NAMES, DCGM_COUNTERS, DCGM_JOB_MAPPING_DIR, REPLAY);

  private ServeSettings() {}
}
