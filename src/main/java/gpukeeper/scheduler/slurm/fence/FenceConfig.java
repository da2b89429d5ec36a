package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.ConfFile;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;

/** The {@code slurm.conf} lines of the live fence. */
public final class FenceConfig {
  private static final String TEXT =
      """
      # gpukeeper. Add this to slurm.conf, then run `scontrol reconfigure`.

      # Nothing is fenced until enforce.scheduler is slurm in gpukeeper.yaml. Then the live fence
      # holds a bad GPU with a sleeping job of root's. The high tier wins it against a full queue.
      # Under preempt/partition_prio it could preempt jobs, and gpukeeper then drains instead: give
      # it the tier of your lowest preemptable partition.
      PartitionName=%s Nodes=ALL Hidden=YES RootOnly=YES PriorityTier=65533 PreemptMode=OFF OverSubscribe=NO MaxTime=INFINITE DisableRootJobs=NO State=UP

      # Without systemd, these run a pass as slurmd starts and every five minutes, which turns the
      # fence on. Slurm takes one such program: if you have one, call this from it.
      #HealthCheckProgram=%s
      #HealthCheckInterval=300
      #HealthCheckNodeState=CYCLE,ANY

      # Our programs get no arguments and no environment, so they read the next comments. Keep them.
      %s
      """;

  private FenceConfig() {}

  /** No path and no value may hold a control character. */
  public static String of(Path home, String partition, Map<String, String> environment) {
    return TEXT.formatted(
        partition,
        ConfFile.spell(home.resolve("libexec/gpukeeper-slurm-health-check").toString()),
        environment.entrySet().stream()
            .map(variable -> "#gpukeeper-env " + variable.getKey() + "=" + variable.getValue())
            .sorted()
            .collect(Collectors.joining("\n")));
  }
}
