package gpukeeper.host.pods;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.MigInstance;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A device as the kubelet names it.
 *
 * @param resource the device plugin's, such as {@code nvidia.com/gpu}, or the DRA driver's name
 * @param id the device plugin's, or the device's name in its pool
 * @param pool empty for a device plugin's device
 */
public record Device(String resource, String id, String pool) {
  private static final Pattern REPLICA = Pattern.compile("(?:::|/vgpu)(\\d{1,9})\\z");

  /** GKE's plugin: the minor, and the GPU instance. */
  private static final Pattern GKE = Pattern.compile("nvidia(\\d{1,4})(?:/gi(\\d{1,4}))?");

  /** The minor, and for an instance its profile. Drivers up to 25.8 give that only as a number. */
  private static final Pattern DRA =
      Pattern.compile("gpu-(\\d{1,4})(?:-mig-(?:(\\d+[cg].*)|\\d+)-\\d+-\\d+)?");

  /** Before driver 470, an instance's UUID is its card's, with its two ids. */
  private static final Pattern OLD_MIG = Pattern.compile("MIG-(GPU-[^/]+)/\\d+/\\d+");

  private static final Pattern INDEX = Pattern.compile("(\\d{1,4})(?::\\d{1,4})?");

  public boolean isDra() {
    return !pool.isEmpty();
  }

  /** NVIDIA's network cards are devices under {@code nvidia.com} too. */
  boolean isGpu() {
    return isDra()
        ? DRA.matcher(id).matches()
        : id.startsWith("GPU-")
            || id.startsWith("MIG-")
            || GKE.matcher(whole()).matches()
            || (resource.matches("nvidia\\.com/(gpu|mig-.*)(\\.shared)?")
                && INDEX.matcher(whole()).matches());
  }

  /** Whether it is a MIG instance, or a share of one. */
  public boolean isMig() {
    return id.startsWith("MIG-")
        || id.contains("-mig-")
        || id.contains("/gi")
        || whole().contains(":");
  }

  /** Its number among the shares of a time-sliced or MPS device. Empty if it is no share. */
  public String replica() {
    Matcher replica = REPLICA.matcher(id);
    return replica.find() ? replica.group(1) : "";
  }

  /** The id of the device that it is a share of, or else its own. */
  String whole() {
    return REPLICA.matcher(id).replaceFirst("");
  }

  /** The card that it is, or is an instance or a share of. Give all of the node's cards. */
  public Optional<GpuRef> card(List<GpuRef> gpus) {
    if (!isGpu()) {
      return Optional.empty();
    }
    String whole = whole();
    Matcher minor = (isDra() ? DRA : GKE).matcher(whole);
    if (minor.matches()) {
      // A card that is gone keeps its last minor, which another may have had since a reboot.
      Integer number = Integer.valueOf(minor.group(1));
      List<GpuRef> owners = gpus.stream().filter(gpu -> number.equals(gpu.minor())).toList();
      return only(owners, gpu -> owners.size() == 1 || gpu.isListed());
    }
    Matcher index = INDEX.matcher(whole);
    if (index.matches()) {
      // With a card gone, nothing tells whether the plugin counted before or after.
      Integer number = Integer.valueOf(index.group(1));
      boolean complete = gpus.stream().allMatch(GpuRef::isListed);
      return only(gpus, gpu -> complete && number.equals(gpu.index()));
    }
    Matcher old = OLD_MIG.matcher(whole);
    String uuid = old.matches() ? old.group(1) : whole;
    return only(gpus, gpu -> gpu.id().equals(uuid) || gpu.migUuids().contains(uuid));
  }

  /** Those of its card's instances that it can be. A DRA name or an index may fit several. */
  List<MigInstance> among(List<MigInstance> instances) {
    return instances.stream().filter(instance -> isMig() && fits(instance)).toList();
  }

  private boolean fits(MigInstance instance) {
    Matcher gke = GKE.matcher(whole());
    if (gke.matches()) {
      return Integer.toString(instance.gpuInstance()).equals(gke.group(2));
    }
    Matcher dra = DRA.matcher(id);
    if (dra.matches()) {
      String profile = instance.name().replaceFirst("^.*MIG ", "").toLowerCase(Locale.ROOT);
      return dra.group(2) == null
          || dra.group(2).equals(profile.replace(".", "").replaceAll("[^a-z0-9]", "-"));
    }
    return !id.startsWith("MIG-") || instance.uuid().equals(whole());
  }

  private static Optional<GpuRef> only(List<GpuRef> gpus, Predicate<GpuRef> test) {
    List<GpuRef> found = gpus.stream().filter(test).toList();
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
  }
}
