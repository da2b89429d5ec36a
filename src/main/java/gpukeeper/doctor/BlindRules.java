package gpukeeper.doctor;

import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Which health rules go by a reading or a part. */
final class BlindRules {
  /** By a rule's code, the input that its row does not list: a part, or an event's reading. */
  static final Map<String, String> OTHER_INPUTS =
      Map.of(
          "nvlink-down", Parts.Kind.NVLINKS.field(),
          "nvswitch-link", Parts.Kind.NVLINKS.field(),
          "memory-leaked", Parts.Kind.PROCESSES.field(),
          "reset-required", Reading.RECOVERY_ACTION.field(),
          "drain-requested", Reading.RECOVERY_ACTION.field());

  private BlindRules() {}

  static List<String> without(List<String> fields) {
    return Rules.DEFAULTS.all().stream()
        .filter(rule -> inputs(rule).anyMatch(fields::contains))
        .map(Rule::code)
        .toList();
  }

  private static Stream<String> inputs(Rule rule) {
    return Stream.concat(
        rule.inputs().stream().map(Reading::field),
        Stream.ofNullable(OTHER_INPUTS.get(rule.code())));
  }
}
