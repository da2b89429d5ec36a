package gpukeeper.scheduler.htcondor.fleet;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.htcondor.ConfigFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** A collector forgets all when it restarts. This has the local master go on telling it. */
record PauseFile(ConfigFiles config, Actions actions) {
  static final String NAME = "zz-gpukeeper-pause.conf";

  private static final String TEXT =
      """
      # Written by `gpukeeper fleet pause`. To end it, run here: gpukeeper fleet resume
      %1$s = "%2$s"
      MASTER_ATTRS = $(MASTER_ATTRS) %1$s
      """;

  static String text(String reason) {
    return TEXT.formatted(Collector.PAUSE, ConfigFiles.plain(reason));
  }

  void write(String reason) {
    Path folder =
        config
            .lastFolder()
            .orElseThrow(() -> new EnforceException("HTCondor has no LOCAL_CONFIG_DIR here."));
    actions.write(folder.resolve(NAME), text(reason), draft -> {});
    reconfigure();
  }

  /** Returns whether there was one. */
  boolean remove() {
    List<Path> found =
        config.lastFolder().map(it -> it.resolve(NAME)).filter(Files::exists).stream().toList();
    found.forEach(actions::remove);
    return !found.isEmpty();
  }

  void reconfigure() {
    actions.change(
        List.of("condor_reconfig", "-daemon", "master"),
        Duration.ofSeconds(10),
        "Run this as root where a condor_master runs, as on the central manager.");
  }
}
