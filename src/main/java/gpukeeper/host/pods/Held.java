package gpukeeper.host.pods;

import gpukeeper.gpu.MigInstance;
import gpukeeper.host.pods.Kubelet.Answer;
import gpukeeper.host.pods.Pods.Use;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One pod's devices, and where they are. A device that has been placed stays there. */
final class Held {
  private static final long NO_CONNECTION = -1;

  final long serial;
  String uid = "";

  /** Of the last answer that listed it. */
  long connection = NO_CONNECTION;

  long listedAt;

  /** A process of the pod. Null if none has been looked for since it was last listed. */
  @Nullable OptionalLong witness;

  private final String namespace;
  private final String name;

  /** What it held before the daemon's restart. */
  private final List<Place> former;

  private final Map<Device, Place> places = new HashMap<>();
  private List<Allocation> given = List.of();

  Held(long serial, String namespace, String name, List<Place> former, long now) {
    this.serial = serial;
    this.namespace = namespace;
    this.name = name;
    this.former = former;
    listedAt = now;
  }

  void listed(List<Allocation> allocations, Answer answer) {
    given = allocations;
    connection = answer.connection();
    listedAt = answer.nanos();
    witness = null;
  }

  boolean wasListed() {
    return connection != NO_CONNECTION;
  }

  boolean isAlive() {
    return witness != null && witness.isPresent();
  }

  boolean isPresent() {
    return wasListed() || isAlive();
  }

  /** A pod's devices never change, so these are those of a new pod of its name. */
  boolean isOtherThan(List<Allocation> listed, Cards cards) {
    if (wasListed()) {
      return listed.stream().noneMatch(it -> has(it.device()));
    }
    List<String> gpus = listed.stream().flatMap(it -> cards.of(it.device()).stream()).toList();
    return !gpus.isEmpty() && former.stream().noneMatch(place -> gpus.contains(place.gpu()));
  }

  /** Only a claim can be shared. */
  boolean lostDeviceTo(List<Allocation> others) {
    return others.stream().anyMatch(it -> !it.device().isDra() && has(it.device()));
  }

  private boolean has(Device device) {
    return given.stream().anyMatch(it -> it.device().equals(device));
  }

  void place(Cards cards, List<Use> uses, Collection<Held> all) {
    for (Allocation allocation : given) {
      Device device = allocation.device();
      Place known = places.get(device);
      if (known == null || (device.isMig() && known.migUuid().isEmpty())) {
        Optional.ofNullable(known)
            .map(Place::gpu)
            .or(() -> cards.of(device))
            .or(() -> formerCardOf(device))
            .map(
                gpu ->
                    device.isMig()
                        ? instance(allocation, gpu, cards, uses, all)
                        : new Place(gpu, ""))
            .ifPresent(place -> places.put(device, place));
      }
    }
  }

  private Optional<String> formerCardOf(Device device) {
    return former.stream()
        .filter(place -> place.instance().equals(device.whole()))
        .map(Place::gpu)
        .findFirst();
  }

  /** Where its name fits several, it is one that no other device is, and that the pod has used. */
  private Place instance(
      Allocation allocation, String gpu, Cards cards, List<Use> uses, Collection<Held> all) {
    Device device = allocation.device();
    Place unknown = new Place(gpu, device.whole());
    if (!unknown.migUuid().isEmpty()) {
      return unknown;
    }
    List<MigInstance> listed = cards.instances(gpu);
    Map<Place, String> taken = new HashMap<>();
    all.forEach(pod -> pod.places.forEach((other, place) -> taken.put(place, other.whole())));
    List<Place> fitting =
        (listed.isEmpty()
                ? former.stream().filter(it -> it.gpu().equals(gpu) && !it.migUuid().isEmpty())
                : device.among(listed).stream().map(it -> new Place(gpu, it.uuid())))
            .filter(it -> taken.getOrDefault(it, device.whole()).equals(device.whole()))
            .toList();
    return fitting.stream()
        .filter(it -> fitting.size() == 1 || taken.containsKey(it) || hasUsed(allocation, it, uses))
        .findFirst()
        .orElse(unknown);
  }

  private boolean hasUsed(Allocation allocation, Place place, List<Use> uses) {
    return former.contains(place)
        || uses.stream()
            .filter(use -> use.place().equals(place))
            .map(Use::pod)
            .anyMatch(
                pod ->
                    pod.uid().equals(uid)
                        && (pod.container().isEmpty()
                            || pod.container().equals(allocation.container())));
  }

  Holder holder() {
    Stream<Place> placed = given.stream().flatMap(it -> Stream.ofNullable(places.get(it.device())));
    return new Holder(
        serial, uid, namespace, name, wasListed() ? placed.distinct().toList() : former);
  }

  /** Gives each container with the UUID of its card. */
  void containers(BiConsumer<String, Pod> each) {
    if (!wasListed()) {
      former.forEach(
          it -> each.accept(it.gpu(), new Pod(uid, namespace, name, "", it.migUuid(), "")));
    }
    for (Allocation it : given) {
      Place place = places.get(it.device());
      if (place != null) {
        each.accept(
            place.gpu(),
            new Pod(uid, namespace, name, it.container(), place.migUuid(), it.device().replica()));
      }
    }
  }

  Stream<Allocation> unplaced() {
    return given.stream().filter(it -> !places.containsKey(it.device()));
  }
}
