package gpukeeper.config;

import gpukeeper.util.Text;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/** One mapping of a YAML file whose keys are not settings. Every refusal has its file and line. */
public final class YamlSection {
  private final Path file;
  private final int line;
  private final Map<String, NodeTuple> pairs = new LinkedHashMap<>();

  YamlSection(Path file, @Nullable Node node) {
    this.file = file;
    this.line = node == null ? 1 : YamlFile.line(node);
    if (node == null || YamlFile.isEmpty(node)) {
      return;
    }
    if (!(node instanceof MappingNode mapping)) {
      throw at(line, "This must hold `key: value` lines.");
    }
    for (NodeTuple pair : mapping.getValue()) {
      if (pairs.put(scalar(pair.getKeyNode()), pair) != null) {
        throw at(YamlFile.line(pair.getKeyNode()), "This key is set twice. Remove one.");
      }
    }
  }

  public static YamlSection of(Path file) {
    return new YamlSection(file, YamlFile.read(file).orElse(null));
  }

  public Set<String> keys() {
    return pairs.keySet();
  }

  /** Refuses every other key. Those in {@code unsupported} are real ones, and not misspelt. */
  public void allow(List<String> supported, List<String> unsupported) {
    for (String key : keys()) {
      if (unsupported.contains(key)) {
        throw mistake(key, key + " is not supported by gpukeeper. Remove it.");
      }
      if (!supported.contains(key)) {
        throw mistake(
            key,
            "Unknown key '" + key + "'. Did you mean '" + Spelling.nearest(key, supported) + "'?");
      }
    }
  }

  /** An empty one if the key is absent. */
  public YamlSection section(String key) {
    return new YamlSection(file, value(key).orElse(null));
  }

  public Optional<String> text(String key) {
    return value(key).map(this::scalar);
  }

  public List<String> list(String key) {
    Node node = value(key).orElse(null);
    if (node != null && !(node instanceof SequenceNode)) {
      throw mistake(key, key + " takes a list, such as [a, b].");
    }
    return node instanceof SequenceNode list
        ? list.getValue().stream().map(this::scalar).toList()
        : List.of();
  }

  public boolean bool(String key, boolean standard) {
    return parsed(key, Values::bool).orElse(standard);
  }

  <T> Optional<T> parsed(String key, Function<String, T> parser) {
    return text(key).map(text -> Given.parse(file + ":" + lineOf(key), key, text, parser));
  }

  boolean isList(String key) {
    return value(key).orElse(null) instanceof SequenceNode;
  }

  /** The place of the value among {@code choices}. */
  public int choice(String key, List<String> choices, int standard) {
    int chosen = text(key).map(choices::indexOf).orElse(standard);
    if (chosen < 0) {
      throw mistake(
          key,
          key
              + " '"
              + text(key).orElse("")
              + "' is not supported. It takes "
              + String.join(", ", choices)
              + ".");
    }
    return chosen;
  }

  /** At the key's line, or the section's if it is absent. */
  public ConfigException mistake(String key, String message) {
    return at(lineOf(key), message);
  }

  private int lineOf(String key) {
    NodeTuple pair = pairs.get(key);
    return pair == null ? line : YamlFile.line(pair.getKeyNode());
  }

  private Optional<Node> value(String key) {
    return Optional.ofNullable(pairs.get(key))
        .map(NodeTuple::getValueNode)
        .filter(node -> !YamlFile.isEmpty(node));
  }

  private String scalar(Node node) {
    if (node instanceof ScalarNode scalar) {
      return scalar.getValue();
    }
    throw at(YamlFile.line(node), "This takes one value, not a list or a section.");
  }

  private ConfigException at(int number, String message) {
    return new ConfigException(file + ":" + number + ": " + Text.oneLine(message, 400));
  }
}
