package gpukeeper.config;

import static gpukeeper.config.YamlFile.isEmpty;
import static gpukeeper.config.YamlFile.line;

import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import gpukeeper.util.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/** What the YAML file sets. It is refused whole, with every mistake and its line. */
final class ConfigFile {
  private static final int MOST_MISTAKES = 20;

  final Map<Setting<?>, Given> values = new HashMap<>();
  final Map<PciAddress, String> labels = new HashMap<>();
  Rules rules = Rules.DEFAULTS;

  private final Path file;
  private final Map<String, Integer> lineOfKey = new HashMap<>();
  private final List<String> mistakes = new ArrayList<>();

  private final List<Setting<?>> known;

  ConfigFile(Path file, List<Setting<?>> known) {
    this.known = known;
    this.file = file;
  }

  ConfigFile read() {
    YamlFile.read(file).ifPresent(root -> section("", root));
    if (!mistakes.isEmpty()) {
      throw new ConfigException(
          String.join("\n", mistakes.subList(0, Math.min(mistakes.size(), MOST_MISTAKES))));
    }
    return this;
  }

  private void section(String prefix, Node node) {
    eachPair(prefix, node, (name, pair) -> entry(prefix + name, pair));
  }

  private void entry(String key, NodeTuple pair) {
    Node value = pair.getValueNode();
    TreeSet<String> valid = new TreeSet<>(List.of("rules", "labels"));
    for (Setting<?> setting : known) {
      if (setting.key().equals(key)) {
        values.put(setting, new Given(valueOf(setting, value), file + ":" + line(value)));
        return;
      }
      valid.add(setting.key());
      valid.add(setting.key().replaceAll("\\..*", ""));
    }
    if (key.equals("rules")) {
      eachPair("rules.", value, this::rule);
    } else if (key.equals("labels")) {
      eachPair("labels.", value, this::label);
    } else if (valid.contains(key)) {
      section(key + ".", value);
    } else {
      throw unknown(pair.getKeyNode(), "key", key, Spelling.nearest(key, valid));
    }
  }

  private Object valueOf(Setting<?> setting, Node node) {
    if (setting.equals(Setting.CHECKS)) {
      return SiteChecks.of(file, node);
    }
    if (setting.placeholder().equals("WORDS")
        && node instanceof SequenceNode list
        && !list.getValue().isEmpty()) {
      return list.getValue().stream()
          .map(word -> scalar(setting.key(), word, Function.identity()))
          .toList();
    }
    Object value = scalar(setting.key(), node, setting.parser());
    // The daemon and a command start in different folders, and must still mean the same path.
    return value instanceof Path path
        ? file.toAbsolutePath().resolveSibling(path).normalize()
        : value;
  }

  /** Either {@code code: failed}, or {@code health} and {@code remedy} under the code. */
  private void rule(String code, NodeTuple pair) {
    Rule row =
        rules
            .overridable(code)
            .orElseThrow(
                () ->
                    unknown(
                        pair.getKeyNode(),
                        "rule",
                        code,
                        Spelling.nearest(
                            code.matches("\\d+") ? "xid-" + code : code,
                            Rules.DEFAULTS.all().stream().map(Rule::code).toList())));
    String key = "rules." + code;
    rules = rules.with(row, row.health(), row.remedy());
    if (pair.getValueNode() instanceof MappingNode) {
      eachPair(key + ".", pair.getValueNode(), (name, part) -> rulePart(code, name, part));
    } else {
      rulePart(code, "health", pair);
    }
  }

  private void rulePart(String code, String name, NodeTuple pair) {
    Rule row = rules.get(code);
    String key = "rules." + code + "." + name;
    Node value = pair.getValueNode();
    List<Health> verdicts = List.of(Health.HEALTHY, Health.DEGRADED, Health.FAILED);
    rules =
        switch (name) {
          case "health" ->
              rules.with(row, scalar(key, value, Values.oneOf(verdicts)), row.remedy());
          case "remedy" ->
              rules.with(row, row.health(), scalar(key, value, Values.oneOf(Remedy.class)));
          default ->
              throw unknown(
                  pair.getKeyNode(),
                  "key",
                  name,
                  Spelling.nearest(name, List.of("health", "remedy")));
        };
  }

  private void label(String spelled, NodeTuple pair) {
    PciAddress address =
        PciAddress.parse(spelled)
            .orElseThrow(
                () ->
                    mistake(
                        pair.getKeyNode(),
                        quoted(spelled)
                            + " is not a PCI address. Write one such as 0000:2a:00.0."));
    if (labels.put(
            address,
            Text.oneLine(
                scalar("labels." + spelled, pair.getValueNode(), Function.identity()), 100))
        != null) {
      throw mistake(pair.getKeyNode(), address + " has two labels. Remove one.");
    }
  }

  private void eachPair(String prefix, Node node, BiConsumer<String, NodeTuple> action) {
    if (isEmpty(node)) {
      return;
    }
    if (!(node instanceof MappingNode mapping)) {
      String what = prefix.isEmpty() ? "The file" : prefix.substring(0, prefix.length() - 1);
      throw mistake(node, what + " must hold `key: value` lines, with a space after each colon.");
    }
    for (NodeTuple pair : mapping.getValue()) {
      try {
        String name = scalar("A key", pair.getKeyNode(), Function.identity());
        Integer earlier = lineOfKey.put(prefix + name, line(pair.getKeyNode()));
        if (earlier != null) {
          throw mistake(
              pair.getKeyNode(),
              quoted(prefix + name) + " is also set in line " + earlier + ". Remove one.");
        }
        action.accept(name, pair);
      } catch (ConfigException e) {
        mistakes.add(Objects.requireNonNull(e.getMessage()));
      }
    }
  }

  private <T> T scalar(String key, Node node, Function<String, T> parser) {
    if (!(node instanceof ScalarNode scalar)) {
      throw mistake(
          node,
          key
              + " takes one value, not a list or a section. Put quotes round a value that has [ or"
              + " {.");
    }
    if (isEmpty(node)) {
      throw mistake(node, key + " has no value. Give it one, or remove the line.");
    }
    return Given.parse(file + ":" + line(node), key, scalar.getValue(), parser);
  }

  private ConfigException unknown(Node node, String what, String word, String nearest) {
    return mistake(
        node, "Unknown " + what + " " + quoted(word) + ". Did you mean " + quoted(nearest) + "?");
  }

  private ConfigException mistake(Node node, String message) {
    return new ConfigException(file + ":" + line(node) + ": " + Text.oneLine(message, 400));
  }

  private static String quoted(String word) {
    return "'" + Text.oneLine(word, 100) + "'";
  }
}
