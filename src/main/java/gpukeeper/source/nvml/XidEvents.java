package gpukeeper.source.nvml;

import java.util.concurrent.atomic.AtomicInteger;

/** A session's queue of Xid events. */
final class XidEvents {
  private final Nvml nvml;
  private final long set;
  private final AtomicInteger cardsToCome;
  private final AtomicInteger registering = new AtomicInteger();
  private volatile boolean refused;

  XidEvents(Nvml nvml, Scratch scratch, int cards) {
    this.cardsToCome = new AtomicInteger(cards);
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
    registering.incrementAndGet();
    ReturnCode code =
        set == 0
            ? ReturnCode.NOT_SUPPORTED
            : gpu.call(Call.REGISTER_EVENTS, device, Constants.EVENT_XID, set);
    registering.decrementAndGet();
    return code;
  }

  /** Call this once for each card, after its first attempt to register. */
  void cardHasCome() {
    cardsToCome.decrementAndGet();
  }

  /** Whether an Xid event came, which is then in {@code into}. */
  boolean await(Scratch into, long milliseconds) {
    if (set == 0) {
      return false;
    }
    long event = into.blank(Layout.Event.SIZE);
    // A wait locks the queue, so each card would take a whole one to register.
    long patience = cardsToCome.get() > 0 || registering.get() > 0 ? 0 : milliseconds;
    ReturnCode code = nvml.call(Call.EVENTS_WAIT, set, event, patience, 0, 0);
    refused = code.refused();
    return code.ok() && into.rawLong(Layout.Event.EVENT_TYPE) == Constants.EVENT_XID;
  }

  void free() {
    if (set != 0) {
      nvml.call(Call.EVENTS_FREE, set);
    }
  }
}
