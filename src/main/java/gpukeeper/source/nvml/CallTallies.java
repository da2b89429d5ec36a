package gpukeeper.source.nvml;

import gpukeeper.gpu.CallTally;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLongArray;

/** Counts the calls into NVML, their time and their errors. */
final class CallTallies {
  private static final Call[] CALLS = Call.values();
  private static final ReturnCode[] CODES = ReturnCode.values();

  private final AtomicLongArray counts = new AtomicLongArray(CALLS.length);
  private final AtomicLongArray nanos = new AtomicLongArray(CALLS.length);
  private final AtomicLongArray errors = new AtomicLongArray(CALLS.length * CODES.length);

  void count(Call call, long elapsedNanos) {
    counts.incrementAndGet(call.ordinal());
    nanos.addAndGet(call.ordinal(), elapsedNanos);
  }

  void result(Call call, ReturnCode code) {
    if (code.isError()) {
      errors.incrementAndGet(cell(call, code));
    }
  }

  List<CallTally> snapshot() {
    List<CallTally> tallies = new ArrayList<>();
    for (Call call : CALLS) {
      long count = counts.get(call.ordinal());
      if (count > 0) {
        tallies.add(
            new CallTally(call.symbol(), count, nanos.get(call.ordinal()) / 1e9, errorsOf(call)));
      }
    }
    return tallies;
  }

  private Map<String, Long> errorsOf(Call call) {
    Map<String, Long> byName = new TreeMap<>();
    for (ReturnCode code : CODES) {
      long count = errors.get(cell(call, code));
      if (count > 0) {
        byName.put(code.name(), count);
      }
    }
    return byName;
  }

  private static int cell(Call call, ReturnCode code) {
    return call.ordinal() * CODES.length + code.ordinal();
  }
}
