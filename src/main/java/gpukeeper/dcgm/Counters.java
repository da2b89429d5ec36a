package gpukeeper.dcgm;

import gpukeeper.config.ConfigException;
import gpukeeper.config.TextFile;
import gpukeeper.gpu.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * Which of dcgm-exporter's metrics to give.
 *
 * @param labels the fields that become labels of the others
 * @param lacking the names in a site's file that gpukeeper has no figure for
 */
record Counters(List<Field> fields, List<String> labels, List<String> lacking) {
  static final Counters STANDARD =
      new Counters(
          Field.all().stream().filter(Field::standard).toList(),
          List.of(CardLabels.DRIVER_VERSION),
          List.of());

  static Counters read(Path file) {
    return parse(file, TextFile.read(file));
  }

  /** Each line is a name, a type and a help text. */
  static Counters parse(Path file, String text) {
    List<Field> fields = new ArrayList<>();
    List<String> labels = new ArrayList<>();
    List<String> lacking = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    List<String> lines = text.lines().toList();
    for (int number = 1; number <= lines.size(); number++) {
      String[] cells = lines.get(number - 1).split(",", 3);
      String name = unquoted(cells[0]);
      if (name.startsWith("#")
          || name.startsWith("\"#")
          || lines.get(number - 1).matches("[\\s,\"]*")) {
        continue;
      }
      String where = file + ":" + number + ": ";
      if (cells.length < 3 || !name.matches("DCGM_\\w+")) {
        throw new ConfigException(
            where
                + "Write a DCGM name, a type and a help text, with commas between, such as"
                + " `DCGM_FI_DEV_GPU_TEMP, gauge, Temperature.`");
      }
      String type = unquoted(cells[1]).toLowerCase(Locale.ROOT);
      if (!List.of("gauge", "counter", "label").contains(type)) {
        throw new ConfigException(
            where
                + "The type '"
                + Text.oneLine(type, 30)
                + "' is not supported. Write gauge, counter or label.");
      }
      Optional<Field> field = Field.named(name);
      if (!seen.add(name)) {
        continue;
      }
      if (type.equals("label") && CardLabels.FIELDS.contains(name)) {
        labels.add(name);
      } else if (!type.equals("label") && field.isPresent()) {
        fields.add(field.get().as(type, Text.oneLine(unquoted(cells[2]), 300)));
      } else {
        lacking.add(name);
      }
    }
    if (fields.isEmpty()) {
      throw new ConfigException(
          file
              + ": It lists no metric that gpukeeper can give. Add one, or leave out the file for"
              + " the default list.");
    }
    return new Counters(fields, labels, lacking);
  }

  private static String unquoted(String cell) {
    String text = cell.strip();
    return text.length() > 1 && text.startsWith("\"") && text.endsWith("\"")
        ? text.substring(1, text.length() - 1).replace("\"\"", "\"").strip()
        : text;
  }
}
