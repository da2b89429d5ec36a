package gpukeeper.enforce;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.host.HostName;
import gpukeeper.util.Text;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the command of {@code enforce.on-change} reads. The names of the components are public.
 *
 * @param summary the changes in one line, for people
 */
record ChangeMessage(
    int version,
    String node,
    Instant time,
    String source,
    String summary,
    List<Findings.Change> changes,
    Health health,
    List<String> reasons,
    List<Gpu> gpus) {
  private static final int VERSION = 1;
  private static final int LONGEST_TEXT = 1000;

  record Gpu(
      String id,
      @Nullable Integer index,
      @Nullable String pciBusId,
      @Nullable String name,
      @Nullable String slot,
      @Nullable String serial,
      Health health,
      boolean fenced,
      boolean quarantined,
      List<String> codes,
      List<String> reasons) {}

  static ChangeMessage of(Report report, NodeVerdicts verdicts, List<Findings.Change> changes) {
    return new ChangeMessage(
        VERSION,
        HostName.get(),
        report.time(),
        Text.oneLine(String.valueOf(report.source()), LONGEST_TEXT),
        changes.stream().map(it -> words(it, verdicts)).collect(Collectors.joining("; ")),
        changes,
        report.health(),
        lines(report.reasons()),
        report.gpus().stream().map(ChangeMessage::gpu).toList());
  }

  private static Gpu gpu(GpuReport gpu) {
    return new Gpu(
        gpu.id(),
        gpu.index(),
        gpu.pciBusId(),
        line(gpu.name()),
        line(gpu.location().place()),
        line(gpu.location().serial()),
        gpu.health(),
        gpu.fenced(),
        gpu.quarantined(),
        gpu.findings().stream().map(finding -> finding.code()).distinct().toList(),
        lines(gpu.reasons()));
  }

  private static String words(Findings.Change change, NodeVerdicts verdicts) {
    String who =
        verdicts
            .gpu(change.id())
            .map(
                gpu ->
                    gpu.title()
                        + " is "
                        + Text.word(gpu.health())
                        + (gpu.fenced() ? " and fenced" : ""))
            .orElse(GpuRef.shortId(change.id()));
    return who
        + (change.began().isEmpty() ? "" : ": " + String.join(", ", change.began()))
        + (change.ended().isEmpty() ? "" : " (ended: " + String.join(", ", change.ended()) + ")");
  }

  private static List<String> lines(List<String> texts) {
    return texts.stream().map(ChangeMessage::line).filter(Objects::nonNull).toList();
  }

  private static @Nullable String line(@Nullable String text) {
    return text == null ? null : Text.oneLine(text, LONGEST_TEXT);
  }
}
