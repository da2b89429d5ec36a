package gpukeeper.maintenance.bundle;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Trace;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.detect.Rules;
import gpukeeper.host.KernelMessages;
import gpukeeper.ledger.Recording;
import gpukeeper.ledger.Recordings;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Joins each fault with what the flight recorder saved at it, less the processes. */
final class Faults {
  private static final Pattern STAMPED = Pattern.compile("(\\[\\d+\\.\\d+] )(.*)");

  /** The samples as CSV, by their files' names in the archive. */
  final Map<String, String> tables = new LinkedHashMap<>();

  private final Recordings recordings;
  private final List<PciAddress> path;
  private final Consumer<String> warn;
  private final Set<Path> taken = new HashSet<>();

  /** {@code path} has every address at which the card, or a port above it, has been. */
  Faults(Recordings recordings, List<PciAddress> path, Consumer<String> warn) {
    this.recordings = recordings;
    this.path = path;
    this.warn = warn;
  }

  Bundle.Fault of(LedgerRecord fault, @Nullable String driver) {
    Optional<Recording> recording = recording(fault);
    List<String> lines = new ArrayList<>();
    int withheld = 0;
    for (String line : recording.map(Recording::kernelLines).orElse(List.of())) {
      Matcher stamped = STAMPED.matcher(line);
      Optional<KernelEvent> event =
          stamped.matches() ? KernelMessages.parse(0, 0, stamped.group(2)) : Optional.empty();
      if (event.filter(this::isOfAnotherCard).isEmpty()) {
        Optional<String> safe = event.flatMap(Nameless::kernelLine);
        safe.ifPresent(text -> lines.add(stamped.group(1) + text));
        withheld += safe.isEmpty() ? 1 : 0;
      }
    }
    String code = String.valueOf(fault.code());
    return new Bundle.Fault(
        fault.time(),
        fault.boot(),
        fault.card().equals(LedgerRecord.NODE),
        code,
        Objects.requireNonNull(fault.severity()).health(),
        Rules.DEFAULTS.overridable(code).orElseGet(() -> Rules.DEFAULTS.get(code)).meaning(),
        Nameless.evidence(fault).orElse(null),
        fault.address(),
        fault.slot(),
        driver,
        lines,
        withheld,
        recording.filter(it -> !it.seconds().isEmpty()).map(this::minute).orElse(null));
  }

  private boolean isOfAnotherCard(KernelEvent line) {
    return line.address() != null && !path.contains(line.address()) && !Nameless.isOfSwitch(line);
  }

  /** The faults of one incident share one, which goes with the first. */
  private Optional<Recording> recording(LedgerRecord fault) {
    Path file = recordings.fileOf(fault);
    try {
      return taken.add(file) ? Optional.of(recordings.read(fault)) : Optional.empty();
    } catch (NoSuchFileException none) {
      return Optional.empty();
    } catch (IOException e) {
      warn.accept("The recording " + file + " is left out: " + SafeFiles.explain(e) + ".");
      return Optional.empty();
    }
  }

  private Bundle.Minute minute(Recording recording) {
    List<String> fields =
        Trace.READINGS.stream()
            .map(Reading::field)
            .filter(recording.samples()::containsKey)
            .toList();
    List<List<@Nullable Double>> columns = new ArrayList<>();
    Map<String, Bundle.Range> ranges = new LinkedHashMap<>();
    for (String field : fields) {
      List<@Nullable Double> values = recording.samples().getOrDefault(field, List.of());
      columns.add(values);
      DoubleSummaryStatistics range =
          values.stream().filter(Objects::nonNull).mapToDouble(it -> it).summaryStatistics();
      if (range.getCount() > 0) {
        ranges.put(field, new Bundle.Range(range.getMin(), range.getMax()));
      }
    }
    List<Double> seconds = recording.seconds();
    StringBuilder csv = new StringBuilder("seconds," + String.join(",", fields) + "\n");
    for (int row = 0; row < seconds.size(); row++) {
      csv.append(cell(seconds.get(row)));
      for (List<@Nullable Double> column : columns) {
        csv.append(',').append(cell(column.get(row)));
      }
      csv.append('\n');
    }
    String file = "before-fault-%02d.csv".formatted(tables.size() + 1);
    tables.put(file, csv.toString());
    return new Bundle.Minute(file, seconds.size(), Math.abs(seconds.get(0)), ranges);
  }

  private static String cell(@Nullable Double value) {
    return value == null ? "" : BigDecimal.valueOf(value).stripTrailingZeros().toPlainString();
  }
}
