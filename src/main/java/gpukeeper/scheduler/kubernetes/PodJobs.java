package gpukeeper.scheduler.kubernetes;

import gpukeeper.host.pods.Pod;
import gpukeeper.host.pods.Pods;
import gpukeeper.host.pods.Pods.Use;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.Job.Names;
import gpukeeper.jobs.Processes;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Pods as jobs. A job lasts for as long as its pod has a process on any GPU. For one thread. */
public final class PodJobs implements Processes {
  public static final String SCHEDULER = "kubernetes";

  private static final int KEYS_KEPT = 1000;

  private final Pods pods;
  private final Deque<String> usedKeys = new ArrayDeque<>();
  private Map<String, Job> byPod = Map.of();
  private Map<Long, String> keyByPid = Map.of();

  public PodJobs(Pods pods) {
    this.pods = pods;
  }

  /** The jobs as of the pods' last look. */
  public List<Job> running(long now) {
    Map<String, Job> jobs = new LinkedHashMap<>();
    Map<Long, String> keys = new HashMap<>();
    for (Use use : pods.uses()) {
      String uid = use.pod().uid();
      Job earlier = jobs.getOrDefault(uid, byPod.get(uid));
      Job job = with(use, earlier == null ? begin(use, now) : earlier);
      jobs.put(uid, job);
      keys.put(use.pid(), job.key());
    }
    byPod = jobs;
    keyByPid = keys;
    return List.copyOf(jobs.values());
  }

  /** The first process tells one run of a pod from the next, and outlasts a restart of ours. */
  private Job begin(Use use, long now) {
    String uid = use.pod().uid();
    String key = SCHEDULER + "/" + uid + "/" + use.pid();
    if (usedKeys.contains(key)) {
      // The process has let go of the GPU and come back.
      key += "/" + now;
    } else {
      usedKeys.addFirst(key);
      if (usedKeys.size() > KEYS_KEPT) {
        usedKeys.removeLast();
      }
    }
    return Job.running(SCHEDULER, key, new Names(uid, "", "", "", "", uid), List.of(), now);
  }

  private static Job with(Use use, Job job) {
    Pod pod = use.pod();
    return Job.running(
        SCHEDULER,
        job.key(),
        pod.name().isEmpty()
            ? job.names()
            : new Names(pod.name(), pod.namespace(), "", pod.namespace(), "", pod.uid()),
        Stream.concat(job.gpus().stream(), Stream.of(new Holding(use.gpu()))).toList(),
        job.start());
  }

  @Override
  public Optional<String> jobOf(long pid) {
    return Optional.ofNullable(keyByPid.get(pid));
  }
}
