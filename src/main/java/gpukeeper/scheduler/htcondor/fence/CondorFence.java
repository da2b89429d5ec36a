package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.scheduler.htcondor.ClassAd;
import java.io.File;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the fenced GPUs out of an HTCondor pool, and drains the node for healing, through one
 * configuration file of its own.
 *
 * @param chosenFile if null, the file goes into the last folder of {@code LOCAL_CONFIG_DIR}
 * @param announcement the file that the daemon rewrites when the verdicts change
 */
public record CondorFence(
    @Nullable Path chosenFile,
    boolean evict,
    File announcement,
    HealPolicy healPolicy,
    Reboot reboot)
    implements SchedulerFence {
  /** Sorts after the numbered files of a site, so that it extends what they set. */
  public static final String FILE_NAME = "zz-gpukeeper-fence.conf";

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
            () -> announcement.lastModified() != announced,
            orders.evictionBarred());
    Drain drain =
        orders.drain() || reboot.isComing(Instant.now())
            ? Drain.because(verdicts, orders.advice())
            : new Drain("", orders.advice());
    Restart restart =
        new Restart(
            verdicts, actions, history, commands, healPolicy.enabled(), orders.evictionBarred());
    new CondorReconciler(
            verdicts,
            drain,
            actions,
            history,
            commands,
            file(commands),
            evict ? eviction : null,
            restart)
        .run();
  }

  @Override
  public Standing look(NodeVerdicts verdicts, Actions actions) {
    FenceCommands commands = new FenceCommands(actions);
    String text = FenceFile.read(file(commands));
    boolean drained = Drain.in(new ClassAd(text)).stands();
    Slots slots = drained ? commands.slotsOfDrained() : commands.slots();
    List<ClassAd> ads = slots == null ? List.of() : slots.ads();
    FencedGpus held = new FencedGpus(verdicts, FenceFile.cardsIn(text), ads, card -> false);
    Occupancy node = new Occupancy(verdicts, held, slots == null ? List.of() : commands.allSlots());
    return new Standing(
        node.busy(),
        node.outOfReach(commands.value(FenceFile.OFFLINE)),
        drained && node.isDrainedAndIdle(),
        reboot.isComing(Instant.now()),
        node.theirs().or(() -> commands.whyOff(slots != null)).orElse(null),
        reboot.whyImpossible().orElse(null));
  }

  @Override
  public void reboot(NodeVerdicts verdicts, Actions actions) {
    reboot.ask(actions, Instant.now());
  }

  private Path file(FenceCommands commands) {
    return chosenFile != null ? chosenFile : commands.lastFolder().resolve(FILE_NAME);
  }
}
