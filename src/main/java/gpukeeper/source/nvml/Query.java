package gpukeeper.source.nvml;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One thread's questions to one card. It notes every answer in the sample, and does not repeat a
 * question that the card does not support until {@link #askAllAgain}.
 */
final class Query {
  /** Room for four counters of each link. */
  private static final int MOST_VARIANTS = 256;

  /** These take nothing but a handle, so "invalid argument" from them means a dead handle. */
  private static final Set<Call> TAKE_ONLY_A_HANDLE =
      EnumSet.of(Call.POWER_USAGE, Call.UTILIZATION, Call.MEMORY_V1);

  final Scratch scratch;
  private final Nvml nvml;
  private final Fields fields;
  private final BitSet unsupportedCalls = new BitSet();
  private Sample sample = new Sample();
  private long device;
  private boolean refused;
  private int refusals;

  Query(Nvml nvml, int scratchSize) {
    this.nvml = nvml;
    this.scratch = new Scratch(scratchSize);
    this.fields = new Fields(scratchSize / Layout.Field.SIZE);
  }

  Query begin(long handle, Sample into) {
    device = handle;
    sample = into;
    return this;
  }

  /** Begins on the card with this UUID, among so many. False if none that answers has it. */
  boolean select(int cards, CrashingCards skip, String uuid) {
    for (int index = 0; index < cards; index++) {
      if (!skip.indicesAmong(cards).contains(index)
          && call(Call.HANDLE, index, scratch.blank(Long.BYTES), 0).ok()
          && uuid.equals(
              begin(scratch.handle(0), new Sample())
                  .text(Call.UUID, Constants.DEVICE_UUID_V2_BUFFER_SIZE))) {
        return true;
      }
    }
    return false;
  }

  long device() {
    return device;
  }

  Sample sample() {
    return sample;
  }

  void askAllAgain() {
    unsupportedCalls.clear();
    fields.askAllAgain();
  }

  /** Calls a function with the arguments as given, every time. */
  ReturnCode call(Call call, long first, long second, long third, long fourth, long fifth) {
    ReturnCode code = nvml.call(call, first, second, third, fourth, fifth);
    if (code == ReturnCode.INVALID_ARGUMENT && TAKE_ONLY_A_HANDLE.contains(call)) {
      code = ReturnCode.UNKNOWN;
    }
    Answer answer = code.answer;
    // These can speak of the card at the far end, and a field's own code tells more than its call.
    boolean aboutPeer = call == Call.LINK_REMOTE_PCI || call == Call.LINK_REMOTE_TYPE;
    if (aboutPeer || (call == Call.FIELD_VALUES && code.ok())) {
      answer = Answer.UNSUPPORTED;
    }
    sample.note(call.symbol(), answer);
    noteRefusal(code.refused());
    return code;
  }

  /** Notes the code of one entry of a call that succeeded. */
  void noteEntry(Call call, ReturnCode code) {
    sample.note(call.symbol(), code.answer);
    nvml.tallies.result(call, code);
  }

  /** Notes whether the figure at hand was refused. */
  void noteRefusal(boolean wasRefused) {
    refused = wasRefused;
    refusals += wasRefused ? 1 : 0;
  }

  /** A count that tells whether any of several questions was refused. */
  int refusals() {
    return refusals;
  }

  ReturnCode call(Call call, long first, long second, long third) {
    return call(call, first, second, third, 0, 0);
  }

  /** Asks this card something that it either supports or does not, whatever the arguments. */
  ReturnCode ask(Call call, long second, long third, long fourth, long fifth) {
    return askVariant(call, 0, second, third, fourth, fifth);
  }

  ReturnCode ask(Call call, long out) {
    return ask(call, out, 0, 0, 0);
  }

  /** The same for a function whose variants, such as clocks, are supported one by one. */
  ReturnCode askVariant(Call call, int variant, long second, long third, long fourth, long fifth) {
    return callUnlessLacking(call, variant, device, second, third, fourth, fifth);
  }

  /** The same for a function that takes no device. */
  ReturnCode askNode(Call call, long first, long second) {
    return callUnlessLacking(call, 0, first, second, 0, 0, 0);
  }

  private ReturnCode callUnlessLacking(
      Call call, int variant, long first, long second, long third, long fourth, long fifth) {
    int question = call.ordinal() * MOST_VARIANTS + variant;
    if (unsupportedCalls.get(question)) {
      noteRefusal(false);
      return ReturnCode.NOT_SUPPORTED;
    }
    ReturnCode code = call(call, first, second, third, fourth, fifth);
    unsupportedCalls.set(question, code.unsupported());
    return code;
  }

  /** Has the card fill a struct in the scratch. After a failure every member reads as absent. */
  ReturnCode fill(Call call, int size) {
    return blankUnlessOk(ask(call, scratch.blank(size)), size);
  }

  ReturnCode fill(Call call, int size, int version) {
    long struct = scratch.versioned(size, version);
    return blankUnlessOk(askVariant(call, version >>> 24, struct, 0, 0, 0), size);
  }

  ReturnCode blankUnlessOk(ReturnCode code, int size) {
    if (!code.ok()) {
      scratch.blank(size);
    }
    return code;
  }

  /** Takes a reading from the last question's answer, which also tells why it is absent. */
  void set(Reading reading, double value) {
    sample.set(reading, value);
    if (refused) {
      sample.refuse(reading);
    }
  }

  /** The first of a function's one or two 32-bit results, or NaN. */
  double u32(Call call) {
    long out = scratch.blank(Long.BYTES);
    return ask(call, out, out + Integer.BYTES, 0, 0).ok() ? scratch.u32(0) : Double.NaN;
  }

  /** A 32-bit result that an argument selects, or NaN. */
  double u32(Call call, int selector) {
    return askVariant(call, selector, selector, scratch.blank(Long.BYTES), 0, 0).ok()
        ? scratch.u32(0)
        : Double.NaN;
  }

  /** The 64-bit result of the call that has just given this code, or NaN. */
  double u64(ReturnCode code) {
    return code.ok() ? scratch.u64(0) : Double.NaN;
  }

  @Nullable PciAddress ownAddress() {
    return ask(Call.PCI_INFO, scratch.blank(Layout.Pci.SIZE)).ok() ? address() : null;
  }

  @Nullable String text(Call call, int size) {
    return call(call, device, scratch.blank(size), size).ok() ? scratch.text(0, size) : null;
  }

  /** The address in an {@code nvmlPciInfo_t} that a call has just filled. */
  @Nullable PciAddress address() {
    String spelled = scratch.text(Layout.Pci.BUS_ID, Constants.DEVICE_PCI_BUS_ID_BUFFER_SIZE);
    PciAddress parsed = spelled == null ? null : PciAddress.parse(spelled).orElse(null);
    double domain = scratch.u32(Layout.Pci.DOMAIN);
    double bus = scratch.u32(Layout.Pci.BUS);
    double slot = scratch.u32(Layout.Pci.DEVICE);
    if (parsed == null && bus < 256 && slot < 32 && domain + bus + slot > 0) {
      return new PciAddress((long) domain, (int) bus, (int) slot, 0);
    }
    return parsed;
  }

  /** An empty batch. The last one's values are gone. */
  Fields fields() {
    return fields.begin();
  }

  /** One field, or NaN. */
  double field(int id) {
    return fields().add(id, 0).ask(this).get(this, id, 0);
  }
}
