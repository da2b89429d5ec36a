package gpukeeper.scheduler.slurm.fleet;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.fleet.DatedSummary;
import gpukeeper.fleet.FleetNode;
import gpukeeper.fleet.FleetNode.Silence;
import gpukeeper.fleet.NodeSummary;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.GresText;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Every GPU node with what it has published, from one listing of the controller's nodes. */
public final class GpuNodes {
  private static final String START = "NodeName=";

  /** A site's text may have line breaks. */
  private static final Pattern BETWEEN = Pattern.compile("\n(?=" + START + ")");

  private static final Set<String> SWITCHED_OFF = Set.of("POWERED_DOWN", "POWERING_DOWN", "FUTURE");
  private static final Set<String> UNHEARD =
      Set.of("DOWN", "NOT_RESPONDING", "UNKNOWN", "POWERING_UP", "REBOOT_ISSUED");
  private static final Set<String> CLOSED = Set.of("DRAIN", "FAIL", "INVALID_REG", "MAINTENANCE");

  private GpuNodes() {}

  public static List<FleetNode> list(Actions actions, Map<String, String> environment) {
    Controller controller = new Controller(actions, environment);
    controller.ping();
    return parse(unlessHidden(controller::allNodes), Instant.now());
  }

  /** The answer to a question about the nodes. Slurm's own refusal does not name its cause. */
  static String unlessHidden(Supplier<String> question) {
    try {
      return question.get();
    } catch (EnforceException e) {
      throw e.refusal.contains("denied")
          ? new EnforceException(
              "Slurm's PrivateData hides the nodes from this user.",
              "Run this as root or as one of Slurm's operators.")
          : e;
    }
  }

  /** From {@link Controller#allNodes}. */
  static List<FleetNode> parse(String listing, Instant now) {
    return BETWEEN
        .splitAsStream(listing)
        .filter(row -> row.startsWith(START))
        .flatMap(row -> node(row, now).stream())
        .toList();
  }

  private static Optional<FleetNode> node(String row, Instant now) {
    int gpus = GresText.count(field(row, " Gres="), "gpu");
    String boot = field(row, " BootTime=");
    Instant booted = Instant.ofEpochSecond(boot.matches("\\d{1,12}") ? Long.parseLong(boot) : 0);
    FleetNode node = DatedSummary.read(field(row, START), gpus, row, booted, now);
    NodeSummary summary = node.summary();
    List<String> state = List.of(field(row, " State=").split("\\+", -1));
    boolean off = !Collections.disjoint(state, SWITCHED_OFF);
    // One that did not wake within ResumeTimeout is both.
    boolean resting = off && !state.contains("DOWN");
    // A permanent fence may have taken the last GPU out of Gres.
    if (!node.hasTrouble()
        && ((gpus == 0 && !field(row, " Gres=").contains("fenced")) || resting)) {
      return Optional.empty();
    }
    if (off || !Collections.disjoint(state, UNHEARD)) {
      return Optional.of(node.silent(Silence.DOWN));
    }
    int excluded = summary == null ? 0 : summary.inService() - gpus;
    return Optional.of(node.limited(!Collections.disjoint(state, CLOSED), excluded));
  }

  /** Those that are read here come before any free text. */
  private static String field(String row, String key) {
    int start = row.indexOf(key);
    if (start < 0) {
      return "";
    }
    int end = row.indexOf(' ', start + key.length());
    return row.substring(start + key.length(), end < 0 ? row.length() : end).strip();
  }
}
