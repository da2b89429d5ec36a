package gpukeeper.maintenance;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.installation.Installation;
import gpukeeper.installation.OneShotScan;
import gpukeeper.jobs.JobFiles;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Optional;

/** Whether a card is free to be worked on. */
public final class CardUse {
  private CardUse() {}

  /**
   * A few words, such as "job 7 holds it". Also for a detached daemon or a card in another test.
   */
  public static Optional<String> whyBusy(Installation installation, String card) {
    if (installation.inDemo()) {
      return Optional.of("it is no real GPU");
    }
    if (installation.detach().stands()) {
      return Optional.of("gpukeeper is detached");
    }
    if (Hold.UUID.matcher(card).matches() && Hold.isTaken(installation, card)) {
      return Optional.of(Hold.TAKEN);
    }
    return in(node(installation), card).flatMap(gpu -> user(installation, gpu));
  }

  static Report node(Installation installation) {
    return OneShotScan.unlessDaemonRuns(installation, false, false);
  }

  static Optional<GpuReport> in(Report node, String card) {
    return node.gpus().stream().filter(gpu -> gpu.id().equals(card)).findFirst();
  }

  static boolean has(GpuReport gpu, String code) {
    return gpu.findings().stream().anyMatch(finding -> finding.code().equals(code));
  }

  /** The job or the process that has the card. */
  static Optional<String> user(Installation installation, GpuReport gpu) {
    return job(installation, gpu).or(() -> process(processes(installation, gpu)));
  }

  /** With no daemon, the accounts are of jobs that may be long over. */
  static Optional<String> job(Installation installation, GpuReport gpu) {
    if (new DaemonClient(installation.runFolder).ifRunning().isEmpty()) {
      return Optional.empty();
    }
    List<String> instances = gpu.ref().migUuids();
    return new JobFiles(installation.recordsFolder(false), installation.runFolder.path())
        .read(0, toldByOtherCommands -> {}).running().stream()
            .filter(
                job ->
                    job.gpus().contains(gpu.id())
                        || job.gpus().stream().anyMatch(instances::contains))
            .findFirst()
            .map(job -> "job " + Text.oneLine(job.id(), 60) + " holds it");
  }

  /** A card that gives no readings would only hang whoever asked it. */
  static List<Long> processes(Installation installation, GpuReport gpu) {
    return gpu.readings().isEmpty() ? List.of() : installation.processesOn(gpu.id());
  }

  static Optional<String> process(List<Long> pids) {
    return pids.stream().findFirst().map(pid -> "process " + pid + " uses it");
  }
}
