package gpukeeper.cli;

import gpukeeper.api.Report;
import gpukeeper.config.ConfigException;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.export.dcgm.DcgmExporter;
import gpukeeper.export.http.secure.Security;
import gpukeeper.export.push.Pusher;
import gpukeeper.health.verdict.Finding;
import gpukeeper.node.Notice;
import gpukeeper.util.SafeFiles;
import java.nio.file.Path;
import java.util.Optional;

/**
 * For {@code doctor}: meets the mistakes that only the daemon's start would, as a {@link
 * ConfigException}, so that a restart does not leave the node unwatched.
 */
final class StartChecks {
  private StartChecks() {}

  static void examine(Settings settings, Report node, DoctorReport report) {
    Pusher.check(settings);
    settings
        .given(Setting.DCGM_COUNTERS)
        .ifPresent(file -> unlessClosed("dcgm", () -> DcgmExporter.check(file), report));
    settings
        .given(Setting.WEB_CONFIG_FILE)
        .ifPresent(file -> unlessClosed("web", () -> examineWeb(file, node, report), report));
  }

  /** A daemon speaks of the file that it has in force, which it may have from a flag. */
  static Optional<String> daemonsWordOnWeb(Report node) {
    return node.findings().stream()
        .filter(finding -> finding.code().equals(Notice.WEB_CONFIG))
        .map(Finding::sentence)
        .findFirst();
  }

  private static void examineWeb(Path file, Report node, DoctorReport report) {
    new Security(file)
        .whyOpen()
        .filter(why -> daemonsWordOnWeb(node).isEmpty())
        .ifPresent(why -> report.note("web", why, null));
  }

  /** Passwords and keys are rightly closed to most users. */
  private static void unlessClosed(String link, Runnable check, DoctorReport report) {
    try {
      check.run();
    } catch (ConfigException e) {
      if (!String.valueOf(e.getMessage()).contains(SafeFiles.DENIED)) {
        throw e;
      }
      report.note(link, "A file is closed to you, so it was not checked.", "Use sudo.");
    }
  }
}
