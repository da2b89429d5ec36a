package gpukeeper.doctor;

import gpukeeper.api.Report;
import gpukeeper.health.verdict.Finding;
import gpukeeper.host.Mounts;
import gpukeeper.node.Notice;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Whether the state folder can be used, is this host's, and outlasts a reboot. */
public final class StateChecks {
  private static final String LINK = "state";
  private static final List<String> BREAKS =
      List.of(Finding.LEDGER_UNREADABLE, Notice.STATE_FOLDER, Notice.STATE_FOLDER_GONE);
  private static final List<String> NOTES =
      List.of(Notice.LEDGER_DAMAGED, Notice.LEDGER_OF_OTHER_HOST);

  private StateChecks() {}

  static boolean covers(Finding finding) {
    return Stream.of(BREAKS, NOTES).anyMatch(codes -> codes.contains(finding.code()));
  }

  /** {@code closed} is whether the findings come from a user who may not read the ledger. */
  public static void examine(Report node, boolean closed, Path folder, DoctorReport report) {
    for (Finding finding : node.findings()) {
      if (closed && finding.code().equals(Finding.LEDGER_UNREADABLE)) {
        report.note(LINK, "The ledger is closed to you, so it was not checked.", "Use sudo.");
      } else if (BREAKS.contains(finding.code())) {
        report.broken(LINK, finding.sentence(), "Mend that. The daemon then recovers by itself.");
      } else if (NOTES.contains(finding.code())) {
        report.note(LINK, finding.sentence(), null);
      }
    }
    String lost =
        "The state folder %s is on %s. A reboot loses its quarantines, loss counts and reboot"
            + " budget, so nothing is healed.";
    Mounts.memoryUnder(folder)
        .ifPresent(
            memory ->
                report.note(
                    LINK,
                    lost.formatted(folder, memory),
                    "Set state-dir to a folder on a disk, or to this node's own on a file"
                        + " server."));
  }
}
