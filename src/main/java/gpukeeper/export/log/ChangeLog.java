package gpukeeper.export.log;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.health.Health;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Verdict;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import gpukeeper.util.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Logs one line for each change of state, and nothing while things stay as they are. */
public final class ChangeLog {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeLog.class);

  private final Map<String, Verdict> gpus = new HashMap<>();
  private List<Finding> node = List.of();
  private boolean up;

  public void note(NodeState state) {
    if (!state.ready() || state.driver().state() == DriverStatus.State.STARTING) {
      return;
    }
    boolean wasUp = up;
    up = state.driver().state() == DriverStatus.State.UP;
    if (up && !wasUp) {
      LOG.info(
          "Reading {} GPUs from {}, driver {}",
          state.gpus().size(),
          state.source(),
          state.driver().version());
    }
    noteNode(state.verdict().findings());
    // Without a driver every GPU is unknown for the reason that was just given.
    if (up) {
      state.gpus().forEach(this::noteGpu);
    }
  }

  private void noteNode(List<Finding> findings) {
    for (Finding finding : findings) {
      if (!node.contains(finding)) {
        LOG.atLevel(finding.health() == Health.FAILED ? Level.ERROR : Level.WARN)
            .log("{}", finding.sentence());
      }
    }
    for (Finding before : node) {
      if (findings.stream().noneMatch(finding -> finding.code().equals(before.code()))) {
        LOG.info("The node's {} problem is over", before.code());
      }
    }
    node = findings;
  }

  private void noteGpu(GpuState gpu) {
    Verdict now = gpu.verdict();
    if (now.findings().contains(Finding.NOT_READ_YET)) {
      return;
    }
    Verdict before = gpus.put(gpu.card().id(), now);
    if (before == null ? now.findings().isEmpty() : before.equals(now)) {
      return;
    }
    String news =
        now.findings().stream()
            .filter(finding -> before == null || !before.findings().contains(finding))
            .map(finding -> " " + finding.sentence())
            .collect(Collectors.joining());
    Level level =
        now.health() == Health.FAILED
            ? Level.ERROR
            : now.findings().isEmpty() ? Level.INFO : Level.WARN;
    LOG.atLevel(level)
        .log(
            "{} is {}{}.{}",
            gpu.card().title(),
            Text.word(now.health()),
            now.fenced() ? " and fenced" : "",
            news);
  }
}
