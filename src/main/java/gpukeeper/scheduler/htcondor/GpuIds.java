package gpukeeper.scheduler.htcondor;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Maps HTCondor's ids of GPUs to ours and back, by what an id spells and what the slot's ad says of
 * it. The number in {@code CUDA0} is no evidence: CUDA's order need not be NVML's.
 */
public final class GpuIds {
  private static final int SHORT_ID = "GPU-01234567".length();

  private final List<GpuRef> gpus;
  private final ClassAd machine;

  /** {@code slots} are any of one startd's. There may be none where its ids are UUIDs. */
  public GpuIds(List<GpuRef> gpus, List<ClassAd> slots) {
    this.gpus = gpus;
    this.machine = ClassAd.union(slots);
  }

  /** What the startd found when it started, each once. */
  public List<String> detected() {
    return machine.ids("DetectedGPUs");
  }

  /** Those of {@link #detected} that are this card or one of its MIG instances. */
  public List<String> idsOf(String card) {
    return detected().stream().filter(id -> cardOf(id).equals(Optional.of(card))).toList();
  }

  /** Our id of the card that HTCondor's id is, or is a MIG instance of. Empty without evidence. */
  public Optional<String> cardOf(String condorId) {
    String uuid = uuidOf(condorId).orElse("");
    Optional<String> byUuid =
        theOne(
            gpu ->
                names(uuid, gpu.id())
                    || gpu.migUuids().stream().anyMatch(mig -> names(uuid, mig))
                    // Drivers before 470 name an instance after its card.
                    || uuid.startsWith("MIG-" + gpu.id() + "/"));
    if (byUuid.isPresent()) {
      return byUuid;
    }
    // Two different UUIDs at one address are a card and its replacement.
    return addressOf(condorId)
        .flatMap(
            address ->
                theOne(
                    gpu ->
                        address.equals(gpu.address())
                            && !(uuid.startsWith("GPU-") && gpu.id().startsWith("GPU-"))));
  }

  /** A guess for the {@code CUDA0} that a site listed by hand: the card with that index. */
  public Optional<String> cardByIndex(String condorId) {
    return theOne(gpu -> uuidOf(condorId).isEmpty() && condorId.equals("CUDA" + gpu.index()));
  }

  public Optional<PciAddress> addressOf(String condorId) {
    return property(condorId, "DevicePciBusId").flatMap(PciAddress::parse);
  }

  /** Our UUID of the MIG instance that HTCondor's id is. Empty for a whole card. */
  public Optional<String> migOf(String condorId) {
    String uuid = uuidOf(condorId).orElse("");
    return gpus.stream()
        .flatMap(gpu -> gpu.migUuids().stream())
        .filter(mig -> names(uuid, mig))
        .findFirst();
  }

  /** The UUID, or its start, that HTCondor has for an id, whether or not it is one of our cards. */
  public Optional<String> uuidOf(String condorId) {
    return property(condorId, "DeviceUuid")
        .map(uuid -> isUuid(uuid) ? uuid : "GPU-" + uuid)
        .or(() -> Optional.of(condorId).filter(GpuIds::isUuid));
  }

  /** Whether the id names one device for good, as {@code CUDA0} does not. */
  public static boolean isUuid(String condorId) {
    return condorId.startsWith("GPU-") || condorId.startsWith("MIG-");
  }

  private static boolean names(String spelled, String uuid) {
    return spelled.equalsIgnoreCase(uuid)
        || (spelled.length() == SHORT_ID && uuid.regionMatches(true, 0, spelled, 0, SHORT_ID));
  }

  private Optional<String> theOne(Predicate<GpuRef> test) {
    List<String> found = gpus.stream().filter(test).map(GpuRef::id).toList();
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
  }

  /** From the id's nested ad, else its flat attribute, else the flat one that all ids share. */
  private Optional<String> property(String condorId, String name) {
    String stem = condorId.replaceAll("\\W", "_");
    String prefix = isUuid(condorId) ? "CUDA" : stem.replaceAll("\\d+$", "");
    String common = detected().contains(condorId) ? machine.string(prefix + name) : "";
    return Stream.of(
            machine.nested("GPUs_" + stem).string(name), machine.string(stem + name), common)
        .filter(value -> !value.isEmpty())
        .findFirst();
  }
}
