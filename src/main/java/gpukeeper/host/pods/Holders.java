package gpukeeper.host.pods;

import gpukeeper.host.pods.Kubelet.Answer;
import gpukeeper.host.pods.Pods.Use;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Follows the pods through the kubelet's answers. Those have no UIDs, and are empty while a kubelet
 * starts, so neither a name nor an absence is taken at its word.
 */
final class Holders {
  /** For a kubelet that has listed its first pod to list the rest. */
  private static final long ADMISSION = Duration.ofSeconds(4).toNanos();

  private static final long KUBELET_START = Duration.ofMinutes(1).toNanos();
  private static final long KUBELET_OUTAGE = Duration.ofMinutes(10).toNanos();

  /** Shorter than the time for which a saved job waits to be claimed. */
  private static final long RESUME = Duration.ofSeconds(20).toNanos();

  /** A pod that has not been listed for so long is looked for among the processes. */
  private static final long UNLISTED = Duration.ofSeconds(3).toNanos();

  private static final long NEVER = Long.MAX_VALUE;
  private static final int ENDED_KEPT = 1000;

  private record Name(String namespace, String pod) {}

  private final LogNames logs;
  private final ProcessCgroups cgroups;
  private final Map<Name, Held> pods = new LinkedHashMap<>();

  /** A pod's logs outlast it, and must not lend their UID to the next of its name. */
  private final Deque<String> ended = new ArrayDeque<>();

  private @Nullable Answer last;
  private long connectedAt = NEVER;
  private long firstPodAt = NEVER;
  private long serials;

  Holders(LogNames logs, ProcessCgroups cgroups) {
    this.logs = logs;
    this.cgroups = cgroups;
  }

  long resume(String uid, String namespace, String name, List<Place> places, long now) {
    Held pod = new Held(++serials, namespace, name, places, now);
    pod.uid = uid;
    pods.put(new Name(namespace, name), pod);
    return pod.serial;
  }

  void update(@Nullable Answer answer, Cards cards, List<Use> uses, long now) {
    if (answer != null && !answer.equals(last)) {
      take(answer, cards, uses);
    }
    pods.values().removeIf(pod -> now - pod.listedAt > UNLISTED && isGone(pod, now));
    pods.values().forEach(pod -> pod.place(cards, uses, pods.values()));
  }

  private void take(Answer answer, Cards cards, List<Use> uses) {
    if (last == null || last.connection() != answer.connection()) {
      connectedAt = answer.nanos();
      firstPodAt = NEVER;
    }
    last = answer;
    Map<Name, List<Allocation>> listed =
        answer.allocations().stream()
            .collect(Collectors.groupingBy(it -> new Name(it.namespace(), it.pod())));
    if (!listed.isEmpty()) {
      firstPodAt = Math.min(firstPodAt, answer.nanos());
    }
    for (Name name : List.copyOf(pods.keySet())) {
      Held pod = pods.get(name);
      if (pod != null && hasEnded(pod, listed.get(name), answer, cards)) {
        end(name);
      }
    }
    List<String> links = listed.isEmpty() ? List.of() : logs.links();
    listed.forEach(
        (name, given) -> {
          String uid = uidOf(name, links, uses);
          Held pod = pods.get(name);
          if (pod != null && !uid.isEmpty() && !pod.uid.isEmpty() && !pod.uid.equals(uid)) {
            end(name);
            pod = null;
          }
          if (pod == null) {
            pod = new Held(++serials, name.namespace(), name.pod(), List.of(), answer.nanos());
            pods.put(name, pod);
          }
          pod.uid = uid.isEmpty() ? pod.uid : uid;
          pod.listed(given, answer);
        });
  }

  private static boolean hasEnded(
      Held pod, @Nullable List<Allocation> given, Answer answer, Cards cards) {
    return given != null
        ? pod.isOtherThan(given, cards)
        : pod.connection == answer.connection() || pod.lostDeviceTo(answer.allocations());
  }

  private void end(Name name) {
    Held pod = pods.remove(name);
    if (pod != null && !pod.uid.isEmpty()) {
      ended.addFirst(pod.uid);
      if (ended.size() > ENDED_KEPT) {
        ended.removeLast();
      }
    }
  }

  private String uidOf(Name name, List<String> links, List<Use> uses) {
    List<String> uids = new ArrayList<>(logs.uidsOf(name.namespace(), name.pod(), links));
    uses.stream()
        .map(Use::pod)
        .filter(pod -> name.equals(new Name(pod.namespace(), pod.name())))
        .forEach(pod -> uids.add(pod.uid()));
    return uids.stream().filter(uid -> !ended.contains(uid)).findFirst().orElse("");
  }

  /** A pod keeps its devices for life, so any process of it outweighs the kubelet's silence. */
  private boolean isGone(Held pod, long now) {
    OptionalLong witness = pod.witness;
    if (witness == null || (witness.isPresent() && !cgroups.isIn(witness.getAsLong(), pod.uid))) {
      pod.witness = cgroups.anyOf(pod.uid);
      if (witness != null && pod.witness.isEmpty()) {
        return true;
      }
    }
    if (pod.isAlive()) {
      return false;
    }
    Answer answer = last;
    boolean omitted = answer != null && answer.connection() != pod.connection;
    return now - pod.listedAt > (pod.wasListed() ? KUBELET_OUTAGE : RESUME)
        || (answer != null
            && omitted
            && (answer.nanos() - ADMISSION >= firstPodAt
                || answer.nanos() - KUBELET_START >= connectedAt));
  }

  /** Whether it is known of each pod from before the daemon's restart if it is still there. */
  boolean isSettled() {
    return pods.values().stream().allMatch(Held::isPresent);
  }

  List<Held> present() {
    return pods.values().stream().filter(Held::isPresent).toList();
  }
}
