package gpukeeper.export.dcgm;

import gpukeeper.node.GpuState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The labels that dcgm-exporter puts on every series of a card. */
final class CardLabels {
  private CardLabels() {}

  static Map<String, String> of(Field.Source source, String host, List<Counters.Line> fields) {
    GpuState gpu = source.gpu();
    Map<String, String> labels = new LinkedHashMap<>();
    labels.put("gpu", String.valueOf(gpu.card().index()));
    labels.put("UUID", gpu.card().id());
    labels.put("pci_bus_id", Objects.toString(DerivedField.BUS_ID.of(source), ""));
    // dcgm-exporter builds this from the index, though the device file goes by the minor.
    labels.put("device", "nvidia" + gpu.card().index());
    labels.put("modelName", Objects.toString(DerivedField.NAME.of(source), ""));
    // Its releases differ in the spelling, and dashboards use either.
    labels.put("Hostname", host);
    labels.put("hostname", host);
    for (Counters.Line line : fields) {
      Object value = line.field().value(source);
      labels.put(
          line.name(),
          value instanceof Double number
              ? DcgmExporter.number(number)
              : Objects.toString(value, ""));
    }
    return labels;
  }
}
