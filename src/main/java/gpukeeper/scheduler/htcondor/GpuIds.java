package gpukeeper.scheduler.htcondor;

import gpukeeper.gpu.PciAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Maps HTCondor's ids of GPUs to ours and back, by what an id spells and what the slot's ad says of
 * it. The number in {@code CUDA0} is no evidence: CUDA's order need not be NVML's.
 */
public final class GpuIds {
  /**
   * One of the node's cards.
   *
   * @param id its UUID, or what stands in for one that was never known
   */
  public record Gpu(String id, @Nullable PciAddress address, List<String> migUuids) {}

  private static final Pattern ATTRIBUTE = Pattern.compile("(?md)^[ \\t]*(\\w+)[ \\t]*=(.*)$");
  private static final Pattern NESTED_STRING = Pattern.compile("(\\w++)\\s*=\\s*\"([^\"]*)\"");
  private static final int SHORT_ID = "GPU-01234567".length();

  private final List<Gpu> gpus;
  private final Map<String, String> attributes = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  /**
   * Reads the evidence.
   *
   * @param ads {@code Name = value} lines of any of one startd's slots, as {@code condor_status
   *     -long} and {@code .machine.ad} have them; may be empty where ids are UUIDs
   */
  public GpuIds(List<Gpu> gpus, String ads) {
    this.gpus = List.copyOf(gpus);
    Matcher line = ATTRIBUTE.matcher(ads);
    while (line.find()) {
      attributes.put(line.group(1), line.group(2).strip());
    }
  }

  /** The ids in a value such as that of {@code AssignedGPUs}, quoted or not, each once. */
  public static List<String> split(String list) {
    return Arrays.stream(list.split("[\\s,\"]+", -1))
        .filter(id -> !id.isEmpty())
        .distinct()
        .toList();
  }

  /** What the startd found when it started, each once. */
  public List<String> detected() {
    String value = attributes.getOrDefault("DetectedGPUs", "");
    return value.startsWith("\"") ? split(value) : List.of();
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

  private Optional<String> theOne(Predicate<Gpu> test) {
    List<String> found = gpus.stream().filter(test).map(Gpu::id).toList();
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
  }

  /** From the id's nested ad, else its flat attribute, else the flat one that all ids share. */
  private Optional<String> property(String condorId, String name) {
    String stem = condorId.replaceAll("\\W", "_");
    Matcher nested = NESTED_STRING.matcher(attributes.getOrDefault("GPUs_" + stem, ""));
    while (nested.find()) {
      if (nested.group(1).equalsIgnoreCase(name)) {
        return Optional.of(nested.group(2));
      }
    }
    String prefix = isUuid(condorId) ? "CUDA" : stem.replaceAll("\\d+$", "");
    return string(stem + name)
        .or(() -> detected().contains(condorId) ? string(prefix + name) : Optional.empty());
  }

  private Optional<String> string(String name) {
    return Optional.ofNullable(attributes.get(name))
        .filter(value -> value.matches("\"[^\"]+\""))
        .map(value -> value.substring(1, value.length() - 1));
  }
}
