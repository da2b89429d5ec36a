package gpukeeper.export.log;

import gpukeeper.export.Exporter;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.health.Health;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Verdict;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import gpukeeper.util.Text;
import gpukeeper.util.Timetable;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Logs one line for each change of state, and nothing while things stay as they are. */
public final class ChangeLog implements Exporter {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeLog.class);

  private record Line(String code, Level level, String text) {}

  private final Map<String, Verdict> gpus = new HashMap<>();
  private List<Line> node = List.of();
  private boolean up;

  @Override
  public String name() {
    return "change-log";
  }

  @Override
  public Duration export(NodeState state) {
    if (state.ready() && state.driver().state() != DriverStatus.State.STARTING) {
      note(state);
    }
    return Timetable.ON_DEMAND;
  }

  private void note(NodeState state) {
    boolean wasUp = up;
    up = state.driver().state() == DriverStatus.State.UP;
    if (up && !wasUp) {
      LOG.info(
          "Reading {} GPUs from {}, driver {}",
          state.gpus().size(),
          state.source(),
          state.driver().version());
    }
    noteNode(
        Stream.concat(
                state.verdict().findings().stream()
                    .map(
                        finding ->
                            new Line(finding.code(), level(finding.health()), finding.sentence())),
                state.notices().stream()
                    .map(notice -> new Line(notice.code(), Level.WARN, notice.text())))
            .toList());
    // Without a driver every GPU is unknown for the reason that was just given.
    if (up) {
      state.gpus().forEach(this::noteGpu);
    }
  }

  private void noteNode(List<Line> lines) {
    lines.stream()
        .filter(line -> !node.contains(line))
        .forEach(line -> LOG.atLevel(line.level()).log("{}", line.text()));
    for (Line before : node) {
      if (lines.stream().noneMatch(line -> line.code().equals(before.code()))) {
        LOG.info("The node's {} problem is over", before.code());
      }
    }
    node = lines;
  }

  private void noteGpu(GpuState gpu) {
    Verdict now = gpu.verdict();
    if (now.findings().contains(Finding.NOT_READ_YET)) {
      return;
    }
    Verdict before = gpus.put(gpu.card().id(), now);
    List<String> sentences = now.sentences();
    if (before == null ? sentences.isEmpty() : before.equals(now)) {
      return;
    }
    String news =
        sentences.stream()
            .filter(sentence -> before == null || !before.sentences().contains(sentence))
            .map(sentence -> " " + sentence)
            .collect(Collectors.joining());
    LOG.atLevel(sentences.isEmpty() ? Level.INFO : level(now.health()))
        .log(
            "{} is {}{}.{}",
            gpu.card().title(),
            Text.word(now.health()),
            now.fenced() ? " and fenced" : "",
            news);
  }

  private static Level level(Health health) {
    return health == Health.FAILED ? Level.ERROR : Level.WARN;
  }
}
