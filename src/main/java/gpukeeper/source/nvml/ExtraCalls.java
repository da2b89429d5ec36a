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
      case LINK_REPLAYS -> linkErrors(number, Constants.LINK_REPLAYS);
      case LINK_RECOVERIES -> linkErrors(number, Constants.LINK_RECOVERIES);
      case LINK_FLIT_ERRORS -> linkErrors(number, Constants.LINK_FLIT_ERRORS);
      case LINK_DATA_ERRORS -> linkErrors(number, Constants.LINK_DATA_ERRORS);
      case ECC_CORRECTED -> ecc(Constants.ECC_CORRECTED, Constants.ECC_VOLATILE, number);
      case ECC_UNCORRECTED -> ecc(Constants.ECC_UNCORRECTED, Constants.ECC_VOLATILE, number);
      case ECC_LIFETIME_CORRECTED -> ecc(Constants.ECC_CORRECTED, Constants.ECC_AGGREGATE, number);
      case ECC_LIFETIME_UNCORRECTED ->
          ecc(Constants.ECC_UNCORRECTED, Constants.ECC_AGGREGATE, number);
      case CLOCK -> gpu.u32(Call.CLOCK, number);
      case CLOCK_MAX -> gpu.u32(Call.CLOCK_MAX, number);
      case THRESHOLD -> gpu.u32(Call.THRESHOLD, number);
      case MARGIN -> margin();
      case BAR1 -> struct(Call.BAR1, ExtraLayout.BAR1_SIZE).u64(number);
      case SPARE_ROWS -> struct(Call.SPARE_ROWS, ExtraLayout.SPARE_ROWS_SIZE).u32(number);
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
      case PCI -> struct(Call.PCI_INFO, Layout.PCI_SIZE).u32(number);
      case CLIQUE -> hasFabric() ? out.u32(ExtraLayout.FABRIC2_CLIQUE) : Double.NaN;
      case CLUSTER_UUID -> hasFabric() ? clusterUuid() : null;
      case PLATFORM -> Double.valueOf(platform().unsignedByte(number));
      case CHASSIS_SERIAL ->
          platform().text(Layout.PLATFORM_CHASSIS, Layout.PLATFORM_SLOT - Layout.PLATFORM_CHASSIS);
      case INFINIBAND_GUID -> guid(platform().rawLong(ExtraLayout.PLATFORM_GUID));
      case INFOROM -> inforom(number);
      case INFOROM_IMAGE -> inforomImage();
      case INFOROM_CHECKSUM -> gpu.u32(Call.INFOROM_CHECKSUM);
      case CONFIDENTIAL ->
          ofNode(Call.CONFIDENTIAL, ExtraLayout.CONFIDENTIAL_SIZE)
              .u32(ExtraLayout.CONFIDENTIAL_FEATURE);
      case CUDA_VERSION -> ofNode(Call.CUDA_VERSION, Integer.BYTES).u32(0);
      case NVML_VERSION ->
          ofNode(Call.NVML_VERSION, Constants.NVML_VERSION_SIZE)
              .text(0, Constants.NVML_VERSION_SIZE);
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
    gpu.fill(Call.PLATFORM_INFO, Layout.PLATFORM_SIZE, Layout.PLATFORM_VERSION);
    return out;
  }

  private double linkErrors(int link, int counter) {
    long count = out.blank(Long.BYTES);
    return u64(gpu.askVariant(Call.LINK_ERRORS, 4 * link + counter, link, counter, count, 0));
  }

  private double ecc(int type, int counter, int location) {
    int variant = 4 * location + 2 * type + counter;
    long count = out.blank(Long.BYTES);
    return u64(gpu.askVariant(Call.ECC_BY_LOCATION, variant, type, counter, location, count));
  }

  private double u64(ReturnCode code) {
    return code.ok() ? out.u64(0) : Double.NaN;
  }

  private double margin() {
    long struct = out.versioned(ExtraLayout.MARGIN_SIZE, ExtraLayout.MARGIN_VERSION);
    // All one bits would be -1, which a margin can be.
    out.putInt(ExtraLayout.MARGIN_DEGREES, Integer.MIN_VALUE);
    return gpu.ask(Call.MARGIN, struct).ok() ? out.rawInt(ExtraLayout.MARGIN_DEGREES) : Double.NaN;
  }

  private double migSlices() {
    double enabled = gpu.sample().get(Reading.MIG_ENABLED);
    return enabled == Constants.MIG_ENABLED ? gpu.u32(Call.MIG_COUNT) : enabled;
  }

  private double gpmSupport() {
    gpu.fill(Call.GPM_SUPPORT, Layout.GPM_SUPPORT_SIZE, Layout.GPM_SUPPORT_VERSION);
    return out.u32(Layout.GPM_SUPPORT_FLAG);
  }

  private boolean hasFabric() {
    gpu.fill(Call.FABRIC_V, Layout.FABRIC2_SIZE, Layout.FABRIC2_VERSION);
    return out.unsignedByte(Layout.FABRIC2_STATE) == Constants.FABRIC_COMPLETED;
  }

  private String clusterUuid() {
    return new UUID(
            Long.reverseBytes(out.rawLong(ExtraLayout.FABRIC2_CLUSTER)),
            Long.reverseBytes(out.rawLong(ExtraLayout.FABRIC2_CLUSTER + Long.BYTES)))
        .toString();
  }

  private static @Nullable String guid(long bits) {
    return bits == -1 ? null : String.format(Locale.ROOT, "0x%016x", bits);
  }

  private @Nullable String inforom(int object) {
    long text = out.blank(Constants.INFOROM_SIZE);
    return inforomText(
        gpu.askVariant(Call.INFOROM, object, object, text, Constants.INFOROM_SIZE, 0));
  }

  private @Nullable String inforomImage() {
    long text = out.blank(Constants.INFOROM_SIZE);
    return inforomText(gpu.ask(Call.INFOROM_IMAGE, text, Constants.INFOROM_SIZE, 0, 0));
  }

  private @Nullable String inforomText(ReturnCode code) {
    return code.ok() ? out.text(0, Constants.INFOROM_SIZE) : null;
  }
}
