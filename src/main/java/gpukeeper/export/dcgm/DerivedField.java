package gpukeeper.export.dcgm;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import java.util.EnumSet;
import org.jspecify.annotations.Nullable;

/** What follows from the node's state without a call, and is no reading. */
enum DerivedField {
  DRIVER_VERSION,
  NAME,
  SERIAL,
  UUID,
  VBIOS,
  BUS_ID,
  GPU_COUNT,
  INDEX,
  MINOR,
  MEAN_POWER,
  FREE_MEMORY,
  USED_SHARE,
  LAST_XID,
  FABRIC_STATUS;

  boolean isText() {
    return EnumSet.of(DRIVER_VERSION, NAME, SERIAL, UUID, VBIOS, BUS_ID).contains(this);
  }

  /** A text or a {@link Number}. */
  @Nullable Object of(Field.Source source) {
    GpuIdentity identity = source.gpu().card().facts().identity();
    PciAddress address = identity.address();
    double used = source.own().get(Reading.MEMORY_USED);
    return switch (this) {
      case DRIVER_VERSION -> source.node().driver().version();
      case NAME -> identity.name();
      case SERIAL -> identity.serial();
      case UUID -> identity.uuid();
      case VBIOS -> identity.vbios();
      case BUS_ID -> address == null ? null : address.nvmlSpelling();
      case GPU_COUNT ->
          source.node().gpus().stream().filter(gpu -> gpu.card().index() != null).count();
      case INDEX -> source.gpu().card().index();
      case MINOR -> identity.minor();
      case MEAN_POWER -> source.averageWatts();
      case FREE_MEMORY -> Math.max(0, usable(source.own()) - used);
      case USED_SHARE -> used / usable(source.own());
      case LAST_XID -> source.gpu().lastXid();
      case FABRIC_STATUS -> fabricStatus(source.gpu().readings());
    };
  }

  /** Old drivers count their reserve as used. */
  private static double usable(Readings own) {
    double reserved = own.has(Reading.MEMORY_RESERVED) ? own.get(Reading.MEMORY_RESERVED) : 0;
    return own.get(Reading.MEMORY_TOTAL) - reserved;
  }

  /** NVML's state, but 4 for a joining that ended in an error. */
  private static double fabricStatus(Readings card) {
    double state = card.get(Reading.FABRIC_STATE);
    return state == 3 ? state + card.get(Reading.FABRIC_FAILED) : state;
  }
}
