package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.config.Settings;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobUsage;
import gpukeeper.scheduler.kubernetes.PodJobs;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.util.Clock;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A fault often ends its pod before a pass can ask the kubelet who has the card. The daemon's
 * accounts still know.
 */
record EndedPods(Cluster cluster, Settings settings, Journal journal) {
  private static final int LATEST_JOBS = 200;
  private static final Duration LOOKED_FOR = Duration.ofHours(1);

  List<Victim> hit(NodeVerdicts verdicts) {
    if (verdicts.gpus().stream().noneMatch(verdicts::ruinsJobsOn)) {
      return List.of();
    }
    List<JobUsage> jobs = justEnded();
    if (jobs.isEmpty()) {
      return List.of();
    }
    Map<List<String>, Instant> latestFaults = new HashMap<>();
    journal.entries().stream()
        .filter(entry -> entry.type() == LedgerRecord.Type.FAULT)
        .forEach(it -> latestFaults.put(List.of(it.card(), String.valueOf(it.code())), it.time()));
    List<Pod> pods =
        cluster.ask(
            "list this node's ended pods",
            api ->
                api.pods()
                    .inAnyNamespace()
                    .withField("spec.nodeName", cluster.nodeName)
                    .withoutField("status.phase", "Running")
                    .list()
                    .getItems());
    List<Victim> victims = new ArrayList<>();
    for (JobUsage job : jobs) {
      List<GpuVerdict> cards =
          job.faults().stream()
              .filter(fault -> fault.isFailure() && latestFaults.containsValue(fault.time()))
              .flatMap(fault -> verdicts.gpu(fault.card()).stream())
              .filter(verdicts::ruinsJobsOn)
              .distinct()
              .toList();
      pods.stream()
          .filter(pod -> !cards.isEmpty() && ran(pod.getMetadata(), job))
          .forEach(pod -> victims.add(new Victim(pod, cards)));
    }
    return victims;
  }

  private List<JobUsage> justEnded() {
    Installation installation = new Installation(settings);
    return new JobFiles(
            installation.recordsFolder(installation.inDemo()), installation.runFolder.path())
        .read(LATEST_JOBS, toldByOtherCommands -> {}).jobs().stream()
            .filter(job -> job.scheduler().equals(PodJobs.SCHEDULER))
            .filter(
                job -> job.end() != null && Clock.areWithin(LOOKED_FOR, job.end(), Instant.now()))
            .filter(job -> job.faults().stream().anyMatch(JobFault::isFailure))
            .toList();
  }

  /** Without the kubelet's log names a job has no UID, and a later pod may have its name. */
  private static boolean ran(ObjectMeta pod, JobUsage job) {
    return job.globalId().isEmpty()
        ? pod.getNamespace().equals(job.owner())
            && pod.getName().equals(job.id())
            && !Instant.parse(pod.getCreationTimestamp()).isAfter(job.start())
        : pod.getUid().equals(job.globalId());
  }
}
