package gpukeeper.maintenance;

import gpukeeper.config.Setting;
import java.util.List;

/** The settings of the test and the reset. */
public final class MaintenanceSettings {
  public static final List<Setting<?>> ALL = List.of();

  private MaintenanceSettings() {}
}
