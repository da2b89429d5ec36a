package gpukeeper.selftest.report.child;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * The times and answers of one NVML call, or of a tier's whole visit.
 *
 * @param codes how often each return code came
 * @param errors those of the codes that a sound card does not give
 */
public record CallStats(
    long count,
    long firstNanos,
    long totalNanos,
    long worstNanos,
    Map<String, Long> codes,
    Set<String> errors) {

  static CallStats once(long nanos, List<String> codes, List<String> errors) {
    Map<String, Long> counted = codes.stream().collect(Collectors.toMap(code -> code, code -> 1L));
    return new CallStats(1, nanos, nanos, nanos, counted, Set.copyOf(errors));
  }

  public CallStats plus(CallStats later) {
    Map<String, Long> allCodes = new HashMap<>(codes);
    later.codes.forEach((code, times) -> allCodes.merge(code, times, Long::sum));
    Set<String> allErrors = new TreeSet<>(errors);
    allErrors.addAll(later.errors);
    return new CallStats(
        count + later.count,
        firstNanos,
        totalNanos + later.totalNanos,
        Math.max(worstNanos, later.worstNanos),
        allCodes,
        allErrors);
  }

  public double meanNanos() {
    return (double) totalNanos / count;
  }
}
