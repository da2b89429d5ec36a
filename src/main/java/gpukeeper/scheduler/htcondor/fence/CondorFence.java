package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.SchedulerFence;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Keeps the fenced GPUs out of an HTCondor pool, through one configuration file of its own. */
public final class CondorFence implements SchedulerFence {
  /** Sorts after the numbered files of a site, so that it extends what they set. */
  private static final String FILE_NAME = "zz-gpukeeper-fence.conf";

  private final @Nullable Path chosenFile;

  /** With no {@code chosenFile}, the file goes into the last folder of {@code LOCAL_CONFIG_DIR}. */
  public CondorFence(@Nullable Path chosenFile) {
    this.chosenFile = chosenFile;
  }

  @Override
  public void enforce(NodeVerdicts verdicts, Actions actions, Journal journal) {
    FenceCommands commands = new FenceCommands(actions);
    Path file = chosenFile != null ? chosenFile : commands.lastFolder().resolve(FILE_NAME);
    new CondorReconciler(verdicts, actions, new FenceHistory(journal), commands, file).run();
  }
}
