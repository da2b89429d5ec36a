package gpukeeper.config;

import java.util.List;

/** The settings of HTCondor's job accounting. */
public final class CondorSettings {
  public static final Setting<Integer> STARTD_UID =
      new Setting<>(
          "htcondor.startd-uid",
          "UID",
          "0",
          Values.integer(0, 999_999_999),
          "Who starts HTCondor. Only this user's startd, or the daemon's own user's, is believed.");

  static final List<Setting<?>> ALL = List.of(STARTD_UID);

  private CondorSettings() {}
}
