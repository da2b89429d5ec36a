package gpukeeper.nvml;

import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One card's NVLinks: their state, far ends, traffic and errors. */
final class LinkReader {
  /** The limit of the newest header. Older cards answer "not supported" past their last link. */
  private static final int MOST_LINKS = 36;

  private final BitSet links = new BitSet();
  private final Map<Integer, NvLink> knownEnds = new HashMap<>();

  LinkReader() {
    askAllAgain();
  }

  void askAllAgain() {
    links.set(0, MOST_LINKS);
    knownEnds.clear();
  }

  List<NvLink> read(Query gpu) {
    List<NvLink> found = new ArrayList<>();
    for (int link = links.nextSetBit(0); link >= 0; link = links.nextSetBit(link + 1)) {
      ReturnCode code =
          gpu.call(Call.LINK_STATE, gpu.device(), link, gpu.scratch.blank(Long.BYTES));
      int state = gpu.scratch.rawInt(0);
      if (code.unsupported()) {
        links.clear(link);
      } else if (code.ok() && state == Constants.ENABLED) {
        found.add(knownEnds.computeIfAbsent(link, number -> farEnd(gpu, number)));
      } else if (code.ok() && state == Constants.DISABLED) {
        knownEnds.remove(link);
        found.add(new NvLink(link, false, null, false));
      }
    }
    if (!found.isEmpty()) {
      counters(gpu);
    }
    return List.copyOf(found);
  }

  private static NvLink farEnd(Query gpu, int link) {
    double type = gpu.u32(Call.LINK_REMOTE_TYPE, link);
    PciAddress peer = null;
    // Without a type the address still counts if a GPU turns out to sit there.
    if ((type == Constants.REMOTE_GPU || Double.isNaN(type))
        && gpu.call(Call.LINK_REMOTE_PCI, gpu.device(), link, gpu.scratch.blank(Layout.PCI_SIZE))
            .ok()) {
      peer = gpu.address();
    }
    return new NvLink(link, true, peer, type == Constants.REMOTE_SWITCH);
  }

  private void counters(Query gpu) {
    Sample into = gpu.sample();
    into.set(Reading.NVLINK_TX, gpu.field(Constants.FIELD_NVLINK_TX, Query.ALL_LINKS) * 1024);
    into.set(Reading.NVLINK_RX, gpu.field(Constants.FIELD_NVLINK_RX, Query.ALL_LINKS) * 1024);
    into.set(
        Reading.NVLINK_REPLAY_ERRORS,
        errors(gpu, Constants.FIELD_REPLAY_TOTAL, Constants.FIELD_LINK_REPLAY));
    into.set(
        Reading.NVLINK_CRC_ERRORS,
        errors(gpu, Constants.FIELD_CRC_TOTAL, Constants.FIELD_LINK_CRC));
    into.set(
        Reading.NVLINK_RECOVERY_ERRORS,
        errors(
            gpu,
            Constants.FIELD_RECOVERY_TOTAL,
            Constants.FIELD_LINK_RECOVERY,
            Constants.FIELD_LINK5_RECOVERY));
    into.set(
        Reading.NVLINK_RECEIVE_ERRORS,
        gpu.fieldOverLinks(Constants.FIELD_LINK5_RECEIVE_ERRORS, links));
  }

  /** The first of the per-link fields that the card has, else the total that old drivers keep. */
  private double errors(Query gpu, int total, int... perLink) {
    for (int field : perLink) {
      double sum = gpu.fieldOverLinks(field, links);
      if (!gpu.lacksField(field)) {
        return sum;
      }
    }
    return gpu.field(total, 0);
  }
}
