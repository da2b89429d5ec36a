package gpukeeper.dcgm;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
import gpukeeper.node.GpuState;
import gpukeeper.node.NodeState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The labels that dcgm-exporter puts on every series of a card. */
final class CardLabels {
  static final String DRIVER_VERSION = "DCGM_FI_DRIVER_VERSION";

  /** The fields that a counters file can make into labels. */
  static final List<String> FIELDS =
      List.of(
          DRIVER_VERSION,
          "DCGM_FI_DEV_NAME",
          "DCGM_FI_DEV_SERIAL",
          "DCGM_FI_DEV_VBIOS_VERSION",
          "DCGM_FI_DEV_MINOR_NUMBER");

  private CardLabels() {}

  static Map<String, String> of(NodeState node, GpuState gpu, String host, List<String> fields) {
    GpuIdentity identity = gpu.card().facts().identity();
    PciAddress address = identity.address();
    Map<String, String> labels = new LinkedHashMap<>();
    labels.put("gpu", String.valueOf(gpu.card().index()));
    labels.put("UUID", gpu.card().id());
    labels.put("pci_bus_id", address == null ? "" : address.nvmlSpelling());
    // dcgm-exporter builds this from the index, though the device file goes by the minor.
    labels.put("device", "nvidia" + gpu.card().index());
    labels.put("modelName", Objects.toString(identity.name(), ""));
    // Its releases differ in the spelling, and dashboards use either.
    labels.put("Hostname", host);
    labels.put("hostname", host);
    fields.forEach(field -> labels.put(field, Objects.toString(value(field, node, identity), "")));
    return labels;
  }

  private static @Nullable Object value(String field, NodeState node, GpuIdentity identity) {
    return switch (field) {
      case "DCGM_FI_DEV_NAME" -> identity.name();
      case "DCGM_FI_DEV_SERIAL" -> identity.serial();
      case "DCGM_FI_DEV_VBIOS_VERSION" -> identity.vbios();
      case "DCGM_FI_DEV_MINOR_NUMBER" -> identity.minor();
      default -> node.driver().version();
    };
  }
}
