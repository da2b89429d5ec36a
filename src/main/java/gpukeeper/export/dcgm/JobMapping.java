package gpukeeper.export.dcgm;

import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;

/** The folder in which a site's prolog writes one file of job ids for each GPU. */
final class JobMapping {
  private static final int LARGEST_FILE = 4096;
  private static final int MOST_JOBS = 32;

  private JobMapping() {}

  /** {@code name} is an index, or an index and a GPU instance such as {@code 2.1}. */
  static List<String> jobs(Path folder, String name) {
    try (InputStream in = SafeFiles.open(folder.resolve(name))) {
      return new String(in.readNBytes(LARGEST_FILE), StandardCharsets.UTF_8)
          .lines()
          .map(line -> Text.oneLine(line, 100))
          .filter(id -> !id.isEmpty())
          .distinct()
          .limit(MOST_JOBS)
          .toList();
    } catch (IOException noJob) {
      return List.of();
    }
  }
}
