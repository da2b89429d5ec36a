package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.config.Settings;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobUsage;
import gpukeeper.scheduler.kubernetes.PodJobs;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.util.Clock;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The victims that only the daemon's accounts know. A fault often ends its pod before a pass can
 * ask the kubelet, and a lost card no longer tells which MIG instances are its own.
 */
record RecordedPods(Cluster cluster, Settings settings, Journal journal) {
  private static final int LATEST_JOBS = 200;
  private static final Duration LOOKED_FOR = Duration.ofHours(1);
  private static final Pattern NAME = Pattern.compile("[a-z0-9.-]{1,253}");

  List<Victim> besides(List<Victim> known, NodeVerdicts verdicts) {
    if (verdicts.gpus().stream().noneMatch(verdicts::ruinsJobsOn)) {
      return List.of();
    }
    Map<List<String>, Instant> latestFaults = new HashMap<>();
    journal.entries().stream()
        .filter(entry -> entry.type() == LedgerRecord.Type.FAULT)
        .forEach(it -> latestFaults.put(List.of(it.card(), String.valueOf(it.code())), it.time()));
    List<Victim> victims = new ArrayList<>();
    for (JobUsage job : recentJobs()) {
      List<GpuVerdict> cards =
          job.faults().stream()
              .filter(fault -> fault.isFailure() && latestFaults.containsValue(fault.time()))
              .flatMap(fault -> verdicts.gpu(fault.card()).stream())
              .filter(verdicts::ruinsJobsOn)
              .distinct()
              .toList();
      if (!cards.isEmpty() && known.stream().noneMatch(it -> ran(it.pod(), job))) {
        namesakes(job).stream()
            .filter(pod -> ran(pod, job) && asksForGpu(pod))
            .filter(pod -> !pod.getMetadata().getLabels().containsKey(Names.FENCE_LABEL))
            .forEach(pod -> victims.add(new Victim(pod, cards)));
      }
    }
    return victims;
  }

  private List<JobUsage> recentJobs() {
    Installation installation = new Installation(settings);
    JobFiles files =
        new JobFiles(
            installation.recordsFolder(installation.inDemo()), installation.runFolder.path());
    return files.read(LATEST_JOBS, toldByOtherCommands -> {}).jobs().stream()
        .filter(job -> job.scheduler().equals(PodJobs.SCHEDULER))
        .filter(job -> NAME.matcher(job.owner()).matches() && NAME.matcher(job.id()).matches())
        .filter(job -> job.end() == null || Clock.areWithin(LOOKED_FOR, job.end(), Instant.now()))
        .toList();
  }

  private List<Pod> namesakes(JobUsage job) {
    Map<String, String> fields =
        Map.of(
            "spec.nodeName", cluster.nodeName,
            "metadata.namespace", job.owner(),
            "metadata.name", job.id());
    return cluster.ask(
        "find the pod " + job.owner() + "/" + job.id(),
        api -> api.pods().inAnyNamespace().withFields(fields).list().getItems());
  }

  /** Without the kubelet's log names a job has no UID, and a later pod may have its name. */
  private static boolean ran(Pod pod, JobUsage job) {
    ObjectMeta meta = pod.getMetadata();
    return job.globalId().isEmpty()
        ? meta.getNamespace().equals(job.owner())
            && meta.getName().equals(job.id())
            && !Instant.parse(meta.getCreationTimestamp()).isAfter(job.start())
        : meta.getUid().equals(job.globalId());
  }

  /** The accounts are the unprivileged daemon's, and also have monitors that only open a card. */
  private static boolean asksForGpu(Pod pod) {
    return !pod.getSpec().getResourceClaims().isEmpty()
        || pod.getSpec().getContainers().stream()
            .flatMap(container -> Stream.ofNullable(container.getResources()))
            .flatMap(resources -> resources.getLimits().keySet().stream())
            .anyMatch(resource -> resource.startsWith("nvidia.com/"));
  }
}
