package gpukeeper.usage;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.Failure;
import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Brings together the {@link Rows} that have the same first cell. A job's attempts may lie a
 * million records apart, so {@code sort} does it, in fixed memory and a temporary file.
 */
public final class JobSorter implements AutoCloseable {
  private final Child sort;
  private final Writer input;

  public JobSorter() {
    try {
      sort = new Child(List.of("sort", "-u", "-S", "16M"), Map.of("LC_ALL", "C"));
    } catch (IOException e) {
      throw new Failure("Cannot run sort (" + e.getMessage() + "). Put coreutils on PATH.");
    }
    input = new BufferedWriter(new OutputStreamWriter(sort.input(), UTF_8), 1 << 16);
  }

  public void add(List<String> row) {
    try {
      input.append(String.join("\t", row)).append('\n');
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** After the last {@link #add}. */
  public void forEachJob(QueryLog log, Consumer<List<List<String>>> job) {
    log.step("Adding up");
    try {
      input.close();
      BufferedReader lines = sort.output();
      List<List<String>> rows = new ArrayList<>();
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        List<String> row = Arrays.asList(line.split("\t", -1));
        if (!rows.isEmpty() && !rows.get(0).get(0).equals(row.get(0))) {
          job.accept(rows);
          rows = new ArrayList<>();
        }
        rows.add(row);
      }
      sort.finish();
      if (!rows.isEmpty()) {
        job.accept(rows);
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private Failure failure(IOException symptom) {
    IOException cause = symptom;
    try {
      sort.finish();
    } catch (IOException itsOwnWords) {
      cause = itsOwnWords;
    }
    return new Failure(
        "Cannot sort the records (%s). Set TMPDIR to a folder with room, or ask for a shorter period."
            .formatted(cause.getMessage()));
  }

  @Override
  public void close() {
    sort.close();
  }
}
