package gpukeeper.scheduler.slurm.fence;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.api.FenceSummary;
import gpukeeper.api.RunFolder;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.Hooks;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Set;

/** Tells {@code gpukeeper-slurm-guard}, in the prolog and the epilog, which GPUs no job may get. */
public final class Guard {
  private Guard() {}

  /** Besides the setting, our health check turns it on, and a fence that stands keeps it on. */
  public static boolean isOn(SlurmFence.Setup setup, String boot) {
    return Hooks.readOrNone(GresConf.find(setup.environment())).ourHealthCheck()
        || FenceRecord.read(setup.runFolder(), boot).filter(it -> !it.gpus().isEmpty()).isPresent();
  }

  /** For verdicts that no pass has seen yet, or the GPUs whose jobs are {@code evicted}. */
  public static String gpus(SlurmFence.Setup setup, NodeVerdicts verdicts, boolean evicted) {
    Controller controller = new Controller(new Actions(true, step -> {}), setup.environment());
    Target target = Target.read(setup, controller, controller.nodeName(), verdicts);
    if (!evicted) {
      return gpus(target, standing(setup, verdicts));
    }
    return setup.policy().evict() ? Placeholder.list(target.ruined().keySet(), ",") : "";
  }

  static Set<Integer> standing(SlurmFence.Setup setup, NodeVerdicts verdicts) {
    return FenceRecord.read(setup.runFolder(), verdicts.boot())
        .map(FenceRecord::indices)
        .orElse(Set.of());
  }

  /** As {@link FenceRecord#gpus}. */
  static String gpus(Target target, Set<Integer> standing) {
    return target.verdicts().failure().isPresent() || target.doubt().isPresent()
        ? FenceRecord.ALL
        : Placeholder.list(target.indices(standing), ",");
  }

  /** As {@link FenceRecord#verdicts}. The daemon may have gone on since these were read. */
  static String published(RunFolder folder, NodeVerdicts verdicts) {
    try {
      String text = new String(SafeFiles.read(folder.fences()), UTF_8).strip();
      FenceSummary summary = Json.parse(text, FenceSummary.class);
      boolean same =
          text.lines().count() == 1
              && summary.faults().isEmpty() == verdicts.failure().isEmpty()
              && summary.gpus().stream()
                  .filter(FenceSummary.Gpu::fenced)
                  .map(FenceSummary.Gpu::id)
                  .toList()
                  .equals(verdicts.fenced().stream().map(GpuVerdict::id).toList());
      return same ? text : FenceRecord.UNMATCHED;
    } catch (NoSuchFileException noDaemon) {
      return "";
    } catch (IOException | RuntimeException damaged) {
      return FenceRecord.UNMATCHED;
    }
  }
}
