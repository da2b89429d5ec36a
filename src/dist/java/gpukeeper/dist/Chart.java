package gpukeeper.dist;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The Helm chart, as {@code helm package} would pack it. */
final class Chart {
  private Chart() {}

  static Path write(Release release) throws IOException {
    Path chart = release.scratch().resolve("chart");
    FileTrees.copy(release.project().resolve("helm/gpukeeper"), chart);
    // The chart names its image by appVersion.
    Path metadata = chart.resolve("Chart.yaml");
    FileTrees.write(
        metadata,
        Files.readString(metadata)
            .replaceAll("(?m)^(version|appVersion): .*", "$1: " + release.version()));
    Path file = release.output().resolve("gpukeeper-" + release.version() + ".tgz");
    return Tarball.pack(chart, "gpukeeper", file);
  }
}
