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
  private static final String UNTOLD =
      "the driver does not say whether a process uses it (see `nvidia-smi`, as root)";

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
    return node(installation).gpu(card).flatMap(gpu -> user(installation, gpu));
  }

  static Report node(Installation installation) {
    return OneShotScan.unlessDaemonRuns(installation, false, false);
  }

  /**
   * The job or the process that is known to have the card. This is enough for a reset: the driver
   * refuses one of a card in use, and a card that needs one often lists nothing.
   */
  static Optional<String> user(Installation installation, GpuReport gpu) {
    return job(installation, gpu).or(() -> processes(installation, gpu).flatMap(CardUse::process));
  }

  /** For a test, which would take the memory of a process that the driver has not listed. */
  static Optional<String> possibleUser(Installation installation, GpuReport gpu) {
    return job(installation, gpu)
        .or(() -> processes(installation, gpu).map(CardUse::process).orElse(Optional.of(UNTOLD)));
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

  /** Empty if unknown. A card that gives no readings would only hang whoever asked it. */
  static Optional<List<Long>> processes(Installation installation, GpuReport gpu) {
    return gpu.readings().isEmpty() ? Optional.empty() : installation.processesOn(gpu.id());
  }

  static Optional<String> process(List<Long> pids) {
    return pids.stream().findFirst().map(pid -> "process " + pid + " uses it");
  }
}
