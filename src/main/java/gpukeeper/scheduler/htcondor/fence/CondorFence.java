package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.heal.HealPolicy;
import java.io.File;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Keeps the fenced GPUs out of an HTCondor pool, through one configuration file of its own. */
public final class CondorFence implements SchedulerFence {
  /** Sorts after the numbered files of a site, so that it extends what they set. */
  public static final String FILE_NAME = "zz-gpukeeper-fence.conf";

  private final @Nullable Path chosenFile;
  private final boolean evict;
  private final File announcement;

  /**
   * With no {@code chosenFile}, the file goes into the last folder of {@code LOCAL_CONFIG_DIR}.
   *
   * @param announcement the file that the daemon rewrites when the verdicts change
   */
  public CondorFence(@Nullable Path chosenFile, boolean evict, Path announcement) {
    this.chosenFile = chosenFile;
    this.evict = evict;
    this.announcement = announcement.toFile();
  }

  @Override
  public void enforce(NodeVerdicts verdicts, Orders orders, Actions actions, Journal journal) {
    long announced = announcement.lastModified();
    FenceCommands commands = new FenceCommands(actions);
    FenceHistory history = new FenceHistory(journal);
    Eviction eviction =
        new Eviction(
            actions,
            commands,
            history,
            Eviction.GRACE,
            () -> announcement.lastModified() != announced);
    Path file = chosenFile != null ? chosenFile : commands.lastFolder().resolve(FILE_NAME);
    new CondorReconciler(verdicts, actions, history, commands, file, evict ? eviction : null).run();
  }

  @Override
  public HealPolicy healPolicy() {
    return HealPolicy.OFF;
  }

  @Override
  public Standing look(NodeVerdicts verdicts, Actions actions) {
    return Standing.FREE;
  }

  @Override
  public void reboot(Actions actions) {}
}
