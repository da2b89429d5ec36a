package gpukeeper.source.nvml;

import java.util.BitSet;

/** A batch of one card's field values, which take one call together. Nothing here allocates. */
final class Fields {
  /** The scope of a field that sums up all NVLinks. */
  static final int ALL_LINKS = -1;

  private static final int MOST_SCOPES = 64;

  private final BitSet unsupported = new BitSet();
  private final int[] ids;
  private final int[] scopes;
  private final double[] values;
  private final ReturnCode[] codes;
  private int count;

  Fields(int capacity) {
    ids = new int[capacity];
    scopes = new int[capacity];
    values = new double[capacity];
    codes = new ReturnCode[capacity];
  }

  void askAllAgain() {
    unsupported.clear();
  }

  Fields begin() {
    count = 0;
    return this;
  }

  /** Leaves out what the card is known to lack, and what is in the batch already. */
  Fields add(int id, int scope) {
    if (!unsupported.get(key(id, scope)) && find(id, scope) < 0) {
      ids[count] = id;
      scopes[count++] = scope;
    }
    return this;
  }

  Fields ask(Query gpu) {
    // A driver may turn down a whole batch for one id that it does not know.
    if (count > 0 && ask(gpu, 0, count).unsupported() && count > 1) {
      for (int entry = 0; entry < count; entry++) {
        ask(gpu, entry, 1);
      }
    }
    return this;
  }

  /** Whether the card has the field in any of the scopes that were asked for. */
  boolean has(int id) {
    for (int entry = 0; entry < count; entry++) {
      if (ids[entry] == id && !codes[entry].unsupported()) {
        return true;
      }
    }
    return false;
  }

  /** NaN if absent. */
  double get(Query gpu, int id, int scope) {
    int entry = find(id, scope);
    gpu.noteRefusal(entry >= 0 && codes[entry].refused());
    return entry < 0 ? Double.NaN : values[entry];
  }

  /** Over the scopes that were asked for. A sum with a gap would look like a fall, so it is NaN. */
  double sum(Query gpu, int id) {
    double sum = has(id) ? 0 : Double.NaN;
    boolean refused = false;
    for (int entry = 0; entry < count; entry++) {
      if (ids[entry] == id && !codes[entry].unsupported()) {
        sum += values[entry];
        refused |= codes[entry].refused();
      }
    }
    gpu.noteRefusal(refused);
    return sum;
  }

  private int find(int id, int scope) {
    for (int entry = 0; entry < count; entry++) {
      if (ids[entry] == id && scopes[entry] == scope) {
        return entry;
      }
    }
    return -1;
  }

  private static int key(int id, int scope) {
    return id * MOST_SCOPES + scope - ALL_LINKS;
  }

  /** The call can succeed while every entry failed. */
  private ReturnCode ask(Query gpu, int first, int number) {
    Scratch out = gpu.scratch;
    long address = out.blank(number * Layout.Field.SIZE);
    for (int entry = first, at = 0; entry < first + number; entry++, at += Layout.Field.SIZE) {
      out.putInt(at + Layout.Field.FIELD_ID, ids[entry]);
      out.putInt(at + Layout.Field.SCOPE_ID, scopes[entry]);
      out.putInt(at + Layout.Field.NVML_RETURN, ReturnCode.SUCCESS.number);
    }
    ReturnCode whole = gpu.call(Call.FIELD_VALUES, gpu.device(), number, address);
    for (int entry = first, at = 0; entry < first + number; entry++, at += Layout.Field.SIZE) {
      ReturnCode code = whole;
      if (whole.ok()) {
        boolean intact = out.rawInt(at + Layout.Field.FIELD_ID) == ids[entry];
        code =
            intact ? ReturnCode.of(out.rawInt(at + Layout.Field.NVML_RETURN)) : ReturnCode.UNKNOWN;
        gpu.noteEntry(Call.FIELD_VALUES, code);
      }
      codes[entry] = code;
      values[entry] = code.ok() ? value(out, at) : Double.NaN;
      unsupported.set(key(ids[entry], scopes[entry]), code.unsupported());
    }
    return whole;
  }

  private static double value(Scratch out, int entry) {
    int at = entry + Layout.Field.VALUE;
    return switch (out.rawInt(entry + Layout.Field.VALUE_TYPE)) {
      case Constants.VALUE_TYPE_DOUBLE -> out.f64(at);
      case Constants.VALUE_TYPE_UNSIGNED_INT -> out.u32(at);
      case Constants.VALUE_TYPE_UNSIGNED_LONG,
          Constants.VALUE_TYPE_UNSIGNED_LONG_LONG,
          Constants.VALUE_TYPE_SIGNED_LONG_LONG ->
          out.u64(at);
      case Constants.VALUE_TYPE_SIGNED_INT -> out.rawInt(at);
      case Constants.VALUE_TYPE_UNSIGNED_SHORT -> out.u16(at);
      default -> Double.NaN;
    };
  }
}
