package gpukeeper.scheduler.kubernetes;

import gpukeeper.host.pods.Holder;
import gpukeeper.host.pods.Place;
import gpukeeper.host.pods.Pod;
import gpukeeper.host.pods.Pods;
import gpukeeper.host.pods.Pods.Use;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.Job.Names;
import gpukeeper.jobs.Processes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Pods as jobs. A job lasts while its pod holds a GPU, or with no allocation while it has a process
 * on one. For one thread.
 */
public final class PodJobs implements Processes {
  public static final String SCHEDULER = "kubernetes";

  /** Begins the key of a job that the kubelet told of. */
  private static final String ALLOCATED = SCHEDULER + "/pod/";

  private final Pods pods;
  private Map<Long, Job> bySerial = new HashMap<>();
  private Map<String, Job> byUid = new HashMap<>();
  private volatile Map<Long, String> keyByPid = Map.of();

  /** Goes on with the jobs that an earlier daemon left running. */
  public PodJobs(Pods pods, List<Job> saved, long now) {
    this.pods = pods;
    for (Job job : saved) {
      Names names = job.names();
      if (job.key().startsWith(ALLOCATED)) {
        List<Place> places =
            job.gpus().stream()
                .map(held -> new Place(held.uuid(), Objects.toString(held.migUuid(), "")))
                .toList();
        bySerial.put(pods.resume(names.globalId(), names.owner(), names.id(), places, now), job);
        byUid.put(names.globalId(), job);
      } else {
        // Older formats have the UID only in the key.
        byUid.put(job.key().replaceFirst("^[^/]*/([^/]*).*", "$1"), job);
      }
    }
    byUid.remove("");
  }

  /** The jobs as of the pods' last look. */
  public List<Job> running(long now) {
    List<Job> jobs = new ArrayList<>();
    Map<Long, Job> serials = new HashMap<>();
    Map<String, Job> uids = new HashMap<>();
    for (Holder pod : pods.holders()) {
      Job job = allocated(pod, bySerial.getOrDefault(pod.serial(), byUid.get(pod.uid())), now);
      jobs.add(job);
      serials.put(pod.serial(), job);
      uids.put(pod.uid(), job);
    }
    uids.remove("");
    pods.uses().stream()
        .filter(use -> !uids.containsKey(use.pod().uid()))
        .collect(
            Collectors.groupingBy(use -> use.pod().uid(), LinkedHashMap::new, Collectors.toList()))
        .forEach(
            (uid, uses) -> {
              Job job = unallocated(uses, byUid.get(uid), now);
              jobs.add(job);
              uids.put(uid, job);
            });
    Map<Long, String> keys = new HashMap<>();
    for (Use use : pods.uses()) {
      keys.put(use.pid(), Objects.requireNonNull(uids.get(use.pod().uid())).key());
    }
    bySerial = serials;
    byUid = uids;
    keyByPid = keys;
    return jobs;
  }

  /** Its process on a card that it was not given is a stray, and no part of its bill. */
  private static Job allocated(Holder pod, @Nullable Job earlier, long now) {
    Names names = names(pod.uid(), pod.namespace(), pod.name());
    List<Holding> given = pod.places().stream().map(PodJobs::holding).toList();
    if (earlier == null) {
      String key = ALLOCATED + pod.namespace() + "/" + pod.name() + "/" + now;
      return Job.running(SCHEDULER, key, names, given, now);
    }
    Stream<Holding> kept =
        earlier.gpus().stream().filter(old -> given.contains(old) || !isOnCardOf(old, given));
    return with(earlier, names, kept, given.stream());
  }

  private static Job unallocated(List<Use> uses, @Nullable Job earlier, long now) {
    Pod pod =
        uses.stream()
            .map(Use::pod)
            .filter(it -> !it.name().isEmpty())
            .findFirst()
            .orElse(uses.get(0).pod());
    Names names = names(pod.uid(), pod.namespace(), pod.name());
    List<Holding> used = uses.stream().map(use -> holding(use.place())).toList();
    if (earlier == null) {
      return Job.running(SCHEDULER, SCHEDULER + "/" + pod.uid() + "/" + now, names, used, now);
    }
    // It keeps all that it has used, but an instance says more than its card.
    List<Holding> all = Stream.concat(earlier.gpus().stream(), used.stream()).toList();
    List<Holding> instances = all.stream().filter(it -> it.migUuid() != null).toList();
    return with(
        earlier,
        pod.name().isEmpty() ? earlier.names() : names,
        all.stream().filter(it -> it.migUuid() != null || !isOnCardOf(it, instances)),
        Stream.empty());
  }

  private static Job with(Job job, Names names, Stream<Holding> kept, Stream<Holding> more) {
    return Job.running(
        SCHEDULER, job.key(), names, Stream.concat(kept, more).toList(), job.start());
  }

  private static boolean isOnCardOf(Holding holding, List<Holding> others) {
    return others.stream().anyMatch(other -> other.uuid().equals(holding.uuid()));
  }

  private static Names names(String uid, String namespace, String name) {
    return new Names(name.isEmpty() ? uid : name, namespace, "", namespace, "", uid);
  }

  private static Holding holding(Place place) {
    return new Holding(place.gpu(), place.instance().isEmpty() ? null : place.instance());
  }

  @Override
  public Optional<String> jobOf(long pid) {
    return Optional.ofNullable(keyByPid.get(pid));
  }
}
