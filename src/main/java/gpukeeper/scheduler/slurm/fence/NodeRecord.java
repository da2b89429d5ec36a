package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.util.Clock;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What passes saw of the node, and Slurm no longer tells after a boot without a card: it replaces
 * any drain's reason, and never takes the reboot as done. The components are a stored format.
 *
 * @param rebootAskedIn the boot in which the reboot that Slurm shows was first seen
 * @param ownReboot when a pass ran the RebootProgram itself, in that boot
 * @param cardless the files of {@link Target#cardless}, which outlast a {@code forget} of the card
 */
record NodeRecord(
    int version,
    Drain drain,
    @Nullable String rebootAskedIn,
    @Nullable Instant ownReboot,
    List<String> cardless) {
  static final NodeRecord UNKNOWN =
      new NodeRecord(NodeRecord.VERSION, Drain.THEIRS, null, null, List.of());

  private static final int VERSION = 1;
  private static final Duration SHUTDOWN_TAKES = Duration.ofMinutes(10);

  /** With a comma, Slurm lists more that is wrong with the node. */
  private static final Pattern TOO_FEW_GPUS =
      Pattern.compile("gres/(gpu|shard|mps) count reported lower than configured [^,]*");

  enum Drain {
    NONE,
    OURS,
    THEIRS
  }

  NodeRecord {
    Objects.requireNonNull(drain);
    cardless = List.copyOf(cardless);
  }

  static NodeRecord read(Path file) {
    try {
      return Json.read(file, VERSION, NodeRecord.class);
    } catch (IOException noneOrDamaged) {
      return UNKNOWN;
    }
  }

  /** An old record is worse than none, and neither must stop a fence. */
  void write(Path file) {
    try {
      if (!equals(read(file))) {
        SafeFiles.replaceDurably(file, Json.compact(this) + "\n");
      }
    } catch (IOException full) {
      file.toFile().delete();
    }
  }

  NodeRecord inService() {
    return new NodeRecord(version, Drain.NONE, null, null, cardless);
  }

  /** While {@code gres.conf} cannot be read, nothing shows that a file has left it. */
  NodeRecord holding(Target target) {
    List<String> files =
        target.cards().size() == 0 ? cardless : List.copyOf(target.cardless().values());
    return new NodeRecord(version, drain, rebootAskedIn, ownReboot, files);
  }

  NodeRecord askingForReboot(@Nullable String boot, @Nullable Instant itself) {
    return new NodeRecord(version, drain, boot, itself, cardless);
  }

  NodeRecord seeing(SlurmNode node, NodeVerdicts verdicts, Instant now) {
    String boot = verdicts.boot();
    Instant own = rebootsItself(boot, now) ? ownReboot : null;
    String askedIn = node.rebootIssued() && rebootAskedIn != null ? rebootAskedIn : boot;
    boolean asked = node.rebooting() || own != null || isLate(node, boot, now);
    NodeRecord next = askingForReboot(asked ? askedIn : null, own);
    return new NodeRecord(
        version, next.drainOf(node, verdicts, now), next.rebootAskedIn, own, cardless);
  }

  private Drain drainOf(SlurmNode node, NodeVerdicts verdicts, Instant now) {
    if (!node.outOfService()) {
      return Drain.NONE;
    }
    if (node.drainedByUs() || takesOver(node, verdicts, now)) {
      return Drain.OURS;
    }
    boolean tooEarly = !verdicts.allKnown() || rebooting(node, verdicts.boot(), now);
    return isSlurmsOwn(node) && tooEarly ? drain : Drain.THEIRS;
  }

  /** Whether Slurm alone has the node out of service, in place of our drain or for a failure. */
  boolean takesOver(SlurmNode node, NodeVerdicts verdicts, Instant now) {
    boolean failed =
        verdicts.failure().isPresent() || verdicts.gpus().stream().anyMatch(GpuVerdict::failed);
    return isSlurmsOwn(node)
        && !rebooting(node, verdicts.boot(), now)
        && (drain == Drain.OURS || (drain == Drain.NONE && failed));
  }

  /** From a plain {@code scontrol reboot}, Slurm would have brought the node back by itself. */
  private static boolean isSlurmsOwn(SlurmNode node) {
    return node.outOfService()
        && !node.downAfterReboot()
        && (TOO_FEW_GPUS.matcher(node.reason()).matches()
            || (!node.state().contains("DRAIN")
                && node.reason().matches("(reboot requested : )?reboot issued.*")));
  }

  /** Whether a reboot is still to come. A registration that is refused replaces the reason. */
  boolean rebooting(SlurmNode node, String boot, Instant now) {
    return rebootsItself(boot, now)
        || isLate(node, boot, now)
        || (node.rebootIssued()
            ? boot.equals(rebootAskedIn) && node.reason().contains("reboot issued")
            : node.rebooting());
  }

  /** Slurm gives up after ResumeTimeout, a minute by default, and that stops no shutdown. */
  private boolean isLate(SlurmNode node, String boot, Instant now) {
    return boot.equals(rebootAskedIn)
        && node.reason().contains("reboot timed out")
        && isRecent(node.reasonTime(), now);
  }

  private static boolean isRecent(Instant time, Instant now) {
    return Clock.areWithin(SHUTDOWN_TAKES, time, now);
  }

  private boolean rebootsItself(String boot, Instant now) {
    return ownReboot != null && boot.equals(rebootAskedIn) && isRecent(ownReboot, now);
  }
}
