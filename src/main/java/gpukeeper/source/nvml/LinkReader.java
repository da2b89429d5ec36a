package gpukeeper.source.nvml;

import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One card's NVLinks: their state, far ends, traffic and errors. */
final class LinkReader {
  /** The limit of the newest header. Older cards answer "not supported" past their last link. */
  private static final int MOST_LINKS = 36;

  private static final List<Reading> COUNTERS =
      Reading.ALL.stream().filter(reading -> reading.metric().matches("nvlink_.*_total")).toList();

  private static final List<Integer> ERRORS_BY_LINK =
      List.of(
          Constants.FI_DEV_NVLINK_ERROR_DL_REPLAY,
          Constants.FI_DEV_NVLINK_ERROR_DL_CRC,
          Constants.FI_DEV_NVLINK_ERROR_DL_RECOVERY,
          Constants.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS,
          Constants.FI_DEV_NVLINK_COUNT_RCV_ERRORS);

  private final BitSet links = new BitSet();
  private final Map<Integer, NvLink> knownEnds = new HashMap<>();
  private boolean refused;

  LinkReader() {
    askAllAgain();
  }

  void askAllAgain() {
    links.set(0, MOST_LINKS);
    // A link that stays up leads where it did, but a question about it may have failed.
    knownEnds.values().removeIf(link -> link.peer() == null && !link.toSwitch());
  }

  List<NvLink> read(Query gpu) {
    List<NvLink> found = new ArrayList<>();
    int refusals = gpu.refusals();
    for (int link = links.nextSetBit(0); link >= 0; link = links.nextSetBit(link + 1)) {
      ReturnCode code =
          gpu.call(Call.LINK_STATE, gpu.device(), link, gpu.scratch.blank(Long.BYTES));
      int state = gpu.scratch.rawInt(0);
      if (code.unsupported()) {
        links.clear(link);
      } else if (code.ok() && state == Constants.FEATURE_ENABLED) {
        found.add(knownEnds.computeIfAbsent(link, number -> farEnd(gpu, number)));
      } else if (code.ok() && state == Constants.FEATURE_DISABLED) {
        knownEnds.remove(link);
        found.add(new NvLink(link, false, null, false));
      }
    }
    refused = gpu.refusals() != refusals;
    if (refused) {
      knownEnds.clear();
    }
    if (!found.isEmpty()) {
      counters(gpu);
    } else if (refused) {
      COUNTERS.forEach(gpu.sample()::refuse);
    }
    return List.copyOf(found);
  }

  /** Whether the state or the far end of a link was refused in the last reading. */
  boolean refused() {
    return refused;
  }

  private static NvLink farEnd(Query gpu, int link) {
    double type = gpu.u32(Call.LINK_REMOTE_TYPE, link);
    PciAddress peer = null;
    // Without a type the address still counts if a GPU turns out to sit there.
    if ((type == Constants.NVLINK_DEVICE_TYPE_GPU || Double.isNaN(type))
        && gpu.call(Call.LINK_REMOTE_PCI, gpu.device(), link, gpu.scratch.blank(Layout.Pci.SIZE))
            .ok()) {
      peer = gpu.address();
    }
    return new NvLink(link, true, peer, type == Constants.NVLINK_DEVICE_TYPE_SWITCH);
  }

  private void counters(Query gpu) {
    Fields fields = gpu.fields();
    fields.add(Constants.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, Fields.ALL_LINKS);
    fields.add(Constants.FI_DEV_NVLINK_THROUGHPUT_DATA_RX, Fields.ALL_LINKS);
    ERRORS_BY_LINK.forEach(id -> links.stream().forEach(link -> fields.add(id, link)));
    fields.ask(gpu);
    gpu.set(Reading.NVLINK_TX, fields.sum(gpu, Constants.FI_DEV_NVLINK_THROUGHPUT_DATA_TX) * 1024);
    gpu.set(Reading.NVLINK_RX, fields.sum(gpu, Constants.FI_DEV_NVLINK_THROUGHPUT_DATA_RX) * 1024);
    gpu.set(
        Reading.NVLINK_RECEIVE_ERRORS, fields.sum(gpu, Constants.FI_DEV_NVLINK_COUNT_RCV_ERRORS));

    boolean fifth = !fields.has(Constants.FI_DEV_NVLINK_ERROR_DL_RECOVERY);
    List<ErrorCounter> counters =
        List.of(
            new ErrorCounter(
                Reading.NVLINK_REPLAY_ERRORS,
                Constants.FI_DEV_NVLINK_ERROR_DL_REPLAY,
                Constants.FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL),
            new ErrorCounter(
                Reading.NVLINK_CRC_ERRORS,
                Constants.FI_DEV_NVLINK_ERROR_DL_CRC,
                Constants.FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL),
            new ErrorCounter(
                Reading.NVLINK_RECOVERY_ERRORS,
                fifth
                    ? Constants.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS
                    : Constants.FI_DEV_NVLINK_ERROR_DL_RECOVERY,
                Constants.FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL));
    counters.forEach(counter -> gpu.set(counter.reading, fields.sum(gpu, counter.byLink)));
    for (ErrorCounter lacking : counters.stream().filter(one -> !fields.has(one.byLink)).toList()) {
      gpu.set(lacking.reading, gpu.field(lacking.total));
    }
  }

  /** Old drivers keep only the {@code total}. */
  private record ErrorCounter(Reading reading, int byLink, int total) {}
}
