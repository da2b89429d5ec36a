package gpukeeper.source.nvml;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.Reading;
import java.util.Locale;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** One visit's calls for the extras that have a function of their own. */
final class ExtraCalls {
  private final Query gpu;
  private final Scratch out;

  /** The function whose answer is in the scratch, so that its members take one call together. */
  private @Nullable Call filled;

  private Extra.@Nullable Kind lastKind;

  ExtraCalls(Query gpu) {
    this.gpu = gpu;
    this.out = gpu.scratch;
  }

  /**
   * A {@link Double}, which may be NaN, or a text. Null also for a kind that is read in a batch.
   */
  @Nullable Object read(Extra extra) {
    filled = extra.kind() == lastKind ? filled : null;
    lastKind = extra.kind();
    int number = extra.number();
    return switch (extra.kind()) {
      case FIELD, LINKS_FIELD, GPM, LINK_SENT, LINK_RECEIVED -> null;
      case LINK_REPLAYS -> linkErrors(number, Constants.NVLINK_ERROR_DL_REPLAY);
      case LINK_RECOVERIES -> linkErrors(number, Constants.NVLINK_ERROR_DL_RECOVERY);
      case LINK_FLIT_ERRORS -> linkErrors(number, Constants.NVLINK_ERROR_DL_CRC_FLIT);
      case LINK_DATA_ERRORS -> linkErrors(number, Constants.NVLINK_ERROR_DL_CRC_DATA);
      case ECC_CORRECTED ->
          ecc(Constants.MEMORY_ERROR_TYPE_CORRECTED, Constants.VOLATILE_ECC, number);
      case ECC_UNCORRECTED ->
          ecc(Constants.MEMORY_ERROR_TYPE_UNCORRECTED, Constants.VOLATILE_ECC, number);
      case ECC_LIFETIME_CORRECTED ->
          ecc(Constants.MEMORY_ERROR_TYPE_CORRECTED, Constants.AGGREGATE_ECC, number);
      case ECC_LIFETIME_UNCORRECTED ->
          ecc(Constants.MEMORY_ERROR_TYPE_UNCORRECTED, Constants.AGGREGATE_ECC, number);
      case CLOCK -> gpu.u32(Call.CLOCK, number);
      case CLOCK_MAX -> gpu.u32(Call.CLOCK_MAX, number);
      case THRESHOLD -> gpu.u32(Call.THRESHOLD, number);
      case MARGIN -> margin();
      case BAR1 -> struct(Call.BAR1, Layout.BAR1_SIZE).u64(number);
      case SPARE_ROWS -> struct(Call.SPARE_ROWS, Layout.SPARE_ROWS_SIZE).u32(number);
      case POWER_LIMIT -> gpu.u32(Call.POWER_LIMIT_SET);
      case POWER_RANGE -> ofPair(Call.POWER_RANGE, number);
      case ECC_MODE -> ofPair(Call.ECC_MODE, number);
      case COMPUTE_MODE -> gpu.u32(Call.COMPUTE_MODE);
      case PERSISTENCE -> gpu.u32(Call.PERSISTENCE);
      case AUTO_BOOST -> gpu.u32(Call.AUTO_BOOST);
      case VIRTUALIZATION -> gpu.u32(Call.VIRTUALIZATION);
      case BRAND -> gpu.u32(Call.BRAND);
      case MIG_SLICES -> migSlices();
      case GPM_SUPPORT -> gpmSupport();
      case COMPUTE_CAPABILITY ->
          ofPair(Call.COMPUTE_CAPABILITY, 0) * 65536 + ofPair(Call.COMPUTE_CAPABILITY, 1);
      case PCI -> struct(Call.PCI_INFO, Layout.Pci.SIZE).u32(number);
      case CLIQUE -> hasFabric() ? out.u32(Layout.Fabric2.CLIQUE_ID) : Double.NaN;
      case CLUSTER_UUID -> hasFabric() ? clusterUuid() : null;
      case PLATFORM -> Double.valueOf(platform().unsignedByte(number));
      case CHASSIS_SERIAL -> IdentityReader.chassis(platform());
      case INFINIBAND_GUID -> guid(platform().rawLong(Layout.Platform.GUID));
      case INFOROM -> inforom(number);
      case INFOROM_IMAGE -> inforomImage();
      case INFOROM_CHECKSUM -> gpu.u32(Call.INFOROM_CHECKSUM);
      case CONFIDENTIAL ->
          ofNode(Call.CONFIDENTIAL, Layout.Confidential.SIZE).u32(Layout.Confidential.CC_FEATURE);
      case CUDA_VERSION -> ofNode(Call.CUDA_VERSION, Integer.BYTES).u32(0);
      case NVML_VERSION ->
          ofNode(Call.NVML_VERSION, Constants.SYSTEM_NVML_VERSION_BUFFER_SIZE)
              .text(0, Constants.SYSTEM_NVML_VERSION_BUFFER_SIZE);
    };
  }

  private Scratch struct(Call call, int size) {
    if (filled != call) {
      gpu.fill(call, size);
      filled = call;
    }
    return out;
  }

  /** The first or the second of a function's two results. */
  private double ofPair(Call call, int which) {
    if (filled != call) {
      long first = out.blank(Long.BYTES);
      gpu.blankUnlessOk(gpu.ask(call, first, first + Integer.BYTES, 0, 0), Long.BYTES);
      filled = call;
    }
    return out.u32(which * Integer.BYTES);
  }

  /** For a function that takes no device. */
  private Scratch ofNode(Call call, int size) {
    gpu.blankUnlessOk(gpu.askNode(call, out.blank(size), size), size);
    return out;
  }

  private Scratch platform() {
    gpu.fill(Call.PLATFORM_INFO, Layout.Platform.SIZE, Layout.Platform.VERSION);
    return out;
  }

  private double linkErrors(int link, int counter) {
    long count = out.blank(Long.BYTES);
    return gpu.u64(gpu.askVariant(Call.LINK_ERRORS, 4 * link + counter, link, counter, count, 0));
  }

  private double ecc(int type, int counter, int location) {
    int variant = 4 * location + 2 * type + counter;
    long count = out.blank(Long.BYTES);
    return gpu.u64(gpu.askVariant(Call.ECC_BY_LOCATION, variant, type, counter, location, count));
  }

  private double margin() {
    long struct = out.versioned(Layout.Margin.SIZE, Layout.Margin.VERSION);
    // All one bits would be -1, which a margin can be.
    out.putInt(Layout.Margin.MARGIN_TEMPERATURE, Integer.MIN_VALUE);
    return gpu.ask(Call.MARGIN, struct).ok()
        ? out.rawInt(Layout.Margin.MARGIN_TEMPERATURE)
        : Double.NaN;
  }

  private double migSlices() {
    double enabled = gpu.sample().get(Reading.MIG_ENABLED);
    return enabled == Constants.DEVICE_MIG_ENABLE ? gpu.u32(Call.MIG_COUNT) : enabled;
  }

  private double gpmSupport() {
    gpu.fill(Call.GPM_SUPPORT, Layout.GpmSupport.SIZE, Layout.GpmSupport.VERSION);
    return out.u32(Layout.GpmSupport.IS_SUPPORTED_DEVICE);
  }

  private boolean hasFabric() {
    gpu.fill(Call.FABRIC_V, Layout.Fabric2.SIZE, Layout.Fabric2.VERSION);
    return out.unsignedByte(Layout.Fabric2.STATE) == Constants.GPU_FABRIC_STATE_COMPLETED;
  }

  private String clusterUuid() {
    return new UUID(
            Long.reverseBytes(out.rawLong(Layout.Fabric2.CLUSTER)),
            Long.reverseBytes(out.rawLong(Layout.Fabric2.CLUSTER + Long.BYTES)))
        .toString();
  }

  private static @Nullable String guid(long bits) {
    return bits == -1 ? null : String.format(Locale.ROOT, "0x%016x", bits);
  }

  private @Nullable String inforom(int object) {
    int size = Constants.DEVICE_INFOROM_VERSION_BUFFER_SIZE;
    return gpu.askVariant(Call.INFOROM, object, object, out.blank(size), size, 0).ok()
        ? out.text(0, size)
        : null;
  }

  private @Nullable String inforomImage() {
    int size = Constants.DEVICE_INFOROM_VERSION_BUFFER_SIZE;
    return gpu.ask(Call.INFOROM_IMAGE, out.blank(size), size, 0, 0).ok() ? out.text(0, size) : null;
  }
}
