package gpukeeper.export.dcgm;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.Reading;
import gpukeeper.util.Resource;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Every field by each of its spellings, from {@code fields.txt}, which explains its own form. */
final class FieldTable {
  private static final Pattern FAMILY = Pattern.compile("\\{(?:0\\.\\.(\\d+)|(.+))}");

  static final Map<String, Field> BY_NAME = parse(Resource.text(FieldTable.class, "fields.txt"));

  private FieldTable() {}

  private static Map<String, Field> parse(String text) {
    Map<String, Field> byName = new LinkedHashMap<>();
    for (String line : text.lines().toList()) {
      String[] cells = line.replaceFirst("#.*", "").strip().split(" +", -1);
      for (int cell = 2; cell < cells.length; cell++) {
        List<String> names = expand(cells[cell]);
        for (int member = 0; member < names.size(); member++) {
          String name =
              (names.get(member).startsWith("dcgm_") ? "" : "DCGM_FI_") + names.get(member);
          if (byName.put(name, field(cells[0], cells[1], member)) != null) {
            throw new IllegalStateException(name + " is in the table twice");
          }
        }
      }
    }
    return Collections.unmodifiableMap(byName);
  }

  private static List<String> expand(String spelling) {
    Matcher family = FAMILY.matcher(spelling);
    if (!family.find()) {
      return List.of(spelling);
    }
    List<String> members =
        family.group(1) == null
            ? List.of(family.group(2).split(",", -1))
            : IntStream.rangeClosed(0, Integer.parseInt(family.group(1)))
                .mapToObj(Integer::toString)
                .toList();
    return members.stream().map(family::replaceFirst).toList();
  }

  private static Field field(String source, String unitName, int member) {
    Unit unit = unitName.equals("-") ? Unit.AS_IT_IS : Unit.valueOf(capitals(unitName));
    String name = source.substring(source.indexOf(':') + 1);
    if (source.startsWith("reading:")) {
      Reading reading =
          Reading.ALL.stream().filter(one -> one.field().equals(name)).findFirst().orElseThrow();
      return new Field(reading, null, List.of(), unit);
    }
    if (source.startsWith("known:")) {
      return new Field(null, DerivedField.valueOf(capitals(name)), List.of(), unit);
    }
    return new Field(
        null,
        null,
        Arrays.stream(source.split("\\+", -1)).map(term -> extra(term, member)).toList(),
        unit);
  }

  private static Extra extra(String term, int member) {
    String[] words = term.split("[:/]", -1);
    int first = words.length > 1 ? Integer.parseInt(words[1]) : 0;
    int step = words.length > 2 ? Integer.parseInt(words[2]) : 1;
    return new Extra(Extra.Kind.valueOf(capitals(words[0])), first + step * member);
  }

  private static String capitals(String word) {
    return word.toUpperCase(Locale.ROOT);
  }
}
