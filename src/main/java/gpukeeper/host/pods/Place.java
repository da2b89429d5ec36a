package gpukeeper.host.pods;

/**
 * A card, or a part of it.
 *
 * @param instance empty for the whole card. Else the MIG instance's UUID, or the kubelet's name for
 *     it while that is all that is known.
 */
public record Place(String gpu, String instance) {
  /** Empty if it is none, or not known. */
  String migUuid() {
    return instance.startsWith("MIG-") ? instance : "";
  }
}
