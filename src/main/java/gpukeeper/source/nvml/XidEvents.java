package gpukeeper.source.nvml;

/** A session's queue of Xid events. */
final class XidEvents {
  private final Nvml nvml;
  private final long set;
  private volatile boolean refused;

  XidEvents(Nvml nvml, Scratch scratch) {
    this.nvml = nvml;
    ReturnCode code = nvml.call(Call.EVENTS_CREATE, scratch.blank(Long.BYTES));
    set = code.ok() ? scratch.handle(0) : 0;
    refused = code.refused();
  }

  /** Whether the queue, or the last wait on it, was refused. Any thread may ask. */
  boolean refused() {
    return refused;
  }

  ReturnCode register(Query gpu, long device) {
    return set == 0
        ? ReturnCode.NOT_SUPPORTED
        : gpu.call(Call.REGISTER_EVENTS, device, Constants.EVENT_XID, set);
  }

  /** Whether an Xid event came, which is then in {@code into}. */
  boolean await(Scratch into, long milliseconds) {
    if (set == 0) {
      return false;
    }
    long event = into.blank(Layout.Event.SIZE);
    ReturnCode code = nvml.call(Call.EVENTS_WAIT, set, event, milliseconds, 0, 0);
    refused = code.refused();
    return code.ok() && into.rawLong(Layout.Event.EVENT_TYPE) == Constants.EVENT_XID;
  }

  void free() {
    if (set != 0) {
      nvml.call(Call.EVENTS_FREE, set);
    }
  }
}
