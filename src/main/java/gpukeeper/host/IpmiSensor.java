package gpukeeper.host;

import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One sensor in the output of {@code ipmitool -v sdr list}.
 *
 * @param entity the part that it watches, such as {@code 10.2} for the second power supply
 * @param readable false when the sensor is disabled or has no reading
 * @param states a discrete sensor's asserted states, or a threshold sensor's status
 */
record IpmiSensor(String name, String entity, String type, boolean readable, List<String> states) {
  private static final int TEXT_LIMIT = 80;
  private static final Pattern BLOCK_START = Pattern.compile("(?md)^(?=Sensor ID +:)");
  private static final Pattern NAME = Pattern.compile("(?d)^Sensor ID +: (.*) \\(0x\\w+\\)");
  private static final Pattern ENTITY = field("Entity ID", "(\\d+\\.\\d+)");
  private static final Pattern TYPE = field("Sensor Type \\(\\w+\\)", "([^(\\n]*)");
  private static final Pattern READING = field("Sensor Reading", "(-?\\p{XDigit}+(?:h|\\b)|0x)");
  private static final Pattern STATUS = field("Status", "(.*)");

  // The lists after this one look the same, but hold past events and events that could happen.
  private static final Pattern ASSERTED = field("States Asserted", ".*((?:\\n +\\[.*]){0,16})");
  private static final Pattern STATE = Pattern.compile("(?d)\\[(.*)]");

  private static Pattern field(String label, String value) {
    return Pattern.compile("(?md)^ " + label + " *: " + value);
  }

  static List<IpmiSensor> parseAll(String output) {
    return BLOCK_START.splitAsStream(output).flatMap(block -> parse(block).stream()).toList();
  }

  private static Optional<IpmiSensor> parse(String block) {
    Optional<String> name = find(NAME, block);
    Optional<String> type = find(TYPE, block);
    if (name.isEmpty() || type.isEmpty()) {
      return Optional.empty();
    }
    List<String> states = new ArrayList<>();
    find(STATUS, block).ifPresent(states::add);
    Matcher asserted = ASSERTED.matcher(block);
    if (asserted.find()) {
      STATE.matcher(asserted.group(1)).results().forEach(s -> states.add(clean(s.group(1))));
    }
    String entity = find(ENTITY, block).orElse("");
    boolean readable = READING.matcher(block).find();
    return Optional.of(new IpmiSensor(name.get(), entity, type.get(), readable, states));
  }

  private static Optional<String> find(Pattern pattern, String block) {
    return pattern.matcher(block).results().findFirst().map(match -> clean(match.group(1)));
  }

  private static String clean(String text) {
    return Text.oneLine(text, TEXT_LIMIT);
  }
}
